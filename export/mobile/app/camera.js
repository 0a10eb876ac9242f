// A pulse meter for a fingertip on the camera. Each frame's brightness is one sample.

import { Monitor } from "edge-ppg";

const RATE_HZ = 30;
const SHOWN_S = 6;
const LONGEST_STALL_MS = 3000;
const COVER = "Cover the back camera and its light with a fingertip. Rest it there without pressing.";
const ADVICE = {
  warming_up: "Keep still. The heart rate takes about ten seconds.",
  no_pulse: "No pulse found. Press more lightly, and warm the finger if it is cold.",
  clipped: "The picture is too bright or too dark. Move the finger a little.",
  gap: "The camera is dropping frames. Close other apps, or find more light.",
};
const CAMERA_FAULTS = {
  NotAllowedError: "The camera is blocked. Allow it in this site's settings, then press Start.",
  NotFoundError: "This device has no camera. Open the page on a phone.",
  NotReadableError: "Another app is using the camera. Close it, then press Start.",
};

const [video, canvas, button, advice] = ["video", "canvas", "button", "#advice"].map((s) => document.querySelector(s));
const pixels = new OffscreenCanvas(80, 60).getContext("2d", { willReadFrequently: true });
let monitor, startS, frameRequest, stallTimer;
let [trace, beatsS] = [[], []];

function show(text, reading) {
  if (advice.textContent !== text) advice.textContent = text;
  for (const cell of document.querySelectorAll("dd b")) cell.textContent = reading?.[cell.id]?.toFixed(0) ?? "–";
}

function adviceFor({ withheld }) {
  if (withheld.heart_rate_bpm) return ADVICE[withheld.heart_rate_bpm] ?? "The pulse is unclear. Keep the hand still.";
  if (withheld.rmssd_ms === "irregular") return "The beats are too irregular for HRV.";
  return withheld.rmssd_ms ? "Measuring. HRV needs up to a minute of clear beats." : "Measuring.";
}

function startAfresh(text) {
  clearTimeout(stallTimer);
  monitor.reset().then(() => show(text)); // after any reading that is on its way
  [startS, trace, beatsS] = [undefined, [], []];
  draw();
}

function meanColour() {
  const { width, height } = pixels.canvas;
  pixels.drawImage(video, 0, 0, width, height);
  const [{ data }, sums] = [pixels.getImageData(0, 0, width, height), [0, 0, 0, 0]];
  for (let i = 0; i < data.length; i++) sums[i % 4] += data[i];
  return sums.map((sum) => sum / (width * height));
}

function draw() {
  const [pen, { width, height }] = [canvas.getContext("2d"), canvas];
  const levels = trace.map(([, level]) => level);
  const [lowest, highest] = [Math.min(...levels), Math.max(...levels)];
  const x = (timeS) => width * (1 + (timeS - trace.at(-1)[0]) / SHOWN_S);
  pen.clearRect(0, 0, width, height);
  pen.fillStyle = "#8888";
  if (trace.length) for (const beatS of beatsS) pen.fillRect(x(beatS) - 1, 0, 2, height);
  pen.beginPath();
  // Blood darkens the picture, so down the page is brighter.
  for (const [timeS, level] of trace) pen.lineTo(x(timeS), 10 + ((height - 20) * (level - lowest)) / (highest - lowest || 1));
  Object.assign(pen, { strokeStyle: "#d62f45", lineWidth: 4, lineJoin: "round" }).stroke();
}

async function onFrame(nowMs, frame) {
  frameRequest = video.requestVideoFrameCallback(onFrame);
  const [red, green, blue] = meanColour();
  const stampS = frame.captureTime / 1000 || frame.mediaTime || nowMs / 1000; // the nearest to its exposure
  const pauseS = stampS - startS - trace.at(-1)?.[0];
  const isFinger = red > Math.max(30, 1.5 * green, 2 * blue); // light that has passed through one is red
  if (!isFinger || pauseS < -1e-6) return startAfresh(COVER);
  if (pauseS < 1e-6) return; // the same frame again
  clearTimeout(stallTimer);
  stallTimer = setTimeout(startAfresh, LONGEST_STALL_MS, "The camera has stalled. Press Stop, then Start.");
  startS ??= stampS;
  const level = red + green / 8; // red is the clearer, but under a bright light it saturates and only green moves
  trace = [...trace.filter(([timeS]) => timeS > stampS - startS - SHOWN_S), [stampS - startS, level]];
  draw();
  for (const reading of await monitor.push([level], [stampS])) {
    beatsS = [...beatsS.slice(-30), ...reading.beats_s];
    show(adviceFor(reading), reading);
    dispatchEvent(new CustomEvent("reading", { detail: reading }));
  }
}

async function start() {
  if (!navigator.mediaDevices) return show("A browser gives the camera only to pages on HTTPS or localhost.");
  button.disabled = true;
  try {
    const wanted = { facingMode: "environment", frameRate: RATE_HZ, width: 320, height: 240 };
    video.srcObject = await navigator.mediaDevices.getUserMedia({ video: wanted });
    const [track] = video.srcObject.getVideoTracks();
    track.onended = () => stop("The camera was disconnected. Press Start to try again.");
    track.applyConstraints({ ...wanted, advanced: [{ torch: true }] }).catch(() => {}); // not all have one
    await video.play();
    button.textContent = "Stop";
    startAfresh(COVER);
    frameRequest = video.requestVideoFrameCallback(onFrame);
  } catch (error) {
    stop(CAMERA_FAULTS[error.name] ?? `The camera did not start: ${error.message}`);
  }
  button.disabled = false;
}

function stop(text = `Press Start. ${COVER}`) {
  video.cancelVideoFrameCallback(frameRequest ?? 0);
  video.srcObject?.getTracks().forEach((track) => track.stop());
  [video.srcObject, button.textContent] = [null, "Start"];
  startAfresh(text);
}

try {
  monitor = await Monitor.load(RATE_HZ, ["ppg"], { wasm: "node_modules/@litertjs/core/wasm/" });
  button.onclick = () => (video.srcObject ? stop() : start());
  document.onvisibilitychange = () => document.hidden && stop(); // or the light would stay on
  button.disabled = false;
  stop();
} catch (error) {
  show(`The meter did not load: ${error.message}`);
}
