import { follow } from "./feed.js";
import { Panel } from "./panel.js";

const NOTICES = {
  lost: "No connection to edge-ppg. Trying again…",
  refused: "This link is no longer valid. Open the one that edge-ppg gives now.",
  tokenless: "This page needs the whole link that edge-ppg gave, with the token after the #.",
  full: "Too many pages are open: a browser can hold 5, and a run 16. Close one, and this will connect.",
};
const UNNAMED = { source: { index: 0, title: "edge-ppg", note: "" } }; // such as a pipe that has sent nothing
const FRAME_MS = 28; // every other frame at 60 Hz, which spares a phone's battery
const TEXT_MS = 200;

const main = document.querySelector("main");
const notice = document.querySelector("#notice");
let panels = [];
let closed = "paused"; // why there is no connection, or null
let failure = ""; // why the run ended, if it failed

follow({
  onOpen() {
    clear();
    take(UNNAMED);
    closed = null;
  },
  onLine(line) {
    if (line.source) take(line);
    failure = line.failure ?? "";
  },
  onClose(why) {
    // After a run has ended, failing to reach it is no news.
    if (!(closed === "ended" && (why === "lost" || why === "paused"))) closed = why;
    if (why === "refused" || why === "tokenless") clear();
    writeText();
  },
});

function clear() {
  panels = [];
  main.replaceChildren();
}

function take(line) {
  const index = line.source.index;
  if (!panels[index]) {
    panels[index] = new Panel();
    main.replaceChildren(...panels.flatMap((panel) => panel.element));
  }
  panels[index].take(line);
}

function writeText() {
  const text = NOTICES[closed] ?? "";
  if (notice.textContent !== text) notice.textContent = text;
  notice.hidden = !text;
  panels.forEach((panel) => panel.write(closed, failure));
}

let drawn_ms = 0;
function draw(time_ms) {
  if (time_ms - drawn_ms > FRAME_MS) {
    drawn_ms = time_ms;
    panels.forEach((panel) => panel.draw());
  }
  requestAnimationFrame(draw);
}

setInterval(writeText, TEXT_MS);
requestAnimationFrame(draw);
