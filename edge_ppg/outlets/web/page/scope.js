// Draws a pulse: the past scrolls away to the left of "now", and the forecast comes in from the right.

import { now_s } from "./feed.js";
import { RATE_HZ } from "./pulse.js";

const PIXELS_PER_S = 84;
const SHORTEST_S = 7;
const LONGEST_S = 16;
const FUTURE_SHARE = 0.25;
const AXIS_PIXELS = 24;
const MARGIN_PIXELS = 18;
const EASING = 0.12; // of the way to go, each frame
const LATE_S = 0.25; // when a forecast's `lateHeight` is taken
const stillness = matchMedia("(prefers-reduced-motion: reduce)");

export class Scope {
  #canvas;
  #pen;
  #pulse;
  #style;
  #eased = {};
  #head_s = 0;
  #drawn = "";
  #x;
  #y;

  constructor(canvas, pulse) {
    this.#canvas = canvas;
    this.#pen = canvas.getContext("2d");
    this.#pulse = pulse;
    this.#style = getComputedStyle(canvas);
  }

  /** A pulse that is not current stands still and fades. */
  draw(isCurrent) {
    const { clientWidth: width, clientHeight: height } = this.#canvas;
    const head_s = isCurrent ? this.#advance() : this.#pulse.end_s;
    const picture = [width, height, devicePixelRatio, head_s, isCurrent, this.#colour("text")].join();
    if (picture === this.#drawn) return;
    this.#drawn = picture;

    const span_s = Math.min(LONGEST_S, Math.max(SHORTEST_S, width / PIXELS_PER_S));
    const from_s = head_s - span_s * (1 - FUTURE_SHARE);
    const floor = height - AXIS_PIXELS;
    const [low, high] = this.#extent(from_s, isCurrent);
    this.#x = (time_s) => (width * (time_s - from_s)) / span_s;
    this.#y = (value) => floor - MARGIN_PIXELS - ((floor - 2 * MARGIN_PIXELS) * (value - low)) / (high - low || 1);

    const pen = this.#clear(width, height);
    pen.globalAlpha = isCurrent ? 1 : 0.16;
    this.#drawAxis(head_s, span_s, floor);
    if (isCurrent) this.#drawRebuilt(head_s, floor);
    this.#clipped(0, this.#x(head_s), floor, () => this.#drawWave(from_s));
    if (isCurrent) this.#drawForecast(head_s, width, floor);
    for (const beat_s of this.#pulse.beats_s) {
      const value = beat_s <= head_s ? this.#pulse.heightAt(beat_s) : null;
      if (value !== null) this.#drawDot(beat_s, value, "beat", "card");
    }
  }

  /** The time at "now". It glides over uneven arrivals, and never passes the newest sample. */
  #advance() {
    const { end_s, zero_s } = this.#pulse;
    if (stillness.matches) return end_s;
    const isFar = !(Math.abs(this.#eased.zero_s - zero_s) < 2);
    const head_s = Math.min(end_s, now_s() - this.#ease("zero_s", zero_s, isFar ? 1 : EASING / 4));
    return (this.#head_s = isFar ? head_s : Math.max(this.#head_s, head_s));
  }

  #extent(from_s, isCurrent) {
    const seconds = this.#pulse.seconds.filter(({ start_s }) => start_s + 1 > from_s);
    // Once the pulse is clear again, an artefact may run off the screen rather than flatten it.
    const isClear = seconds.at(-1)?.isDoubted === false;
    const heights = seconds.flatMap(({ heights, isDoubted }) => (isClear && isDoubted ? [] : heights));
    if (!heights.length) return [0, 0];
    const pace = isCurrent && !stillness.matches ? EASING : 1;
    return [this.#ease("low", Math.min(...heights), pace), this.#ease("high", Math.max(...heights), pace)];
  }

  #ease(name, goal, pace) {
    const value = this.#eased[name] ?? goal;
    return (this.#eased[name] = value + pace * (goal - value));
  }

  #clear(width, height) {
    const [canvas, pen] = [this.#canvas, this.#pen];
    const size = [width, height].map((length) => Math.round(length * devicePixelRatio));
    if (canvas.width !== size[0] || canvas.height !== size[1]) [canvas.width, canvas.height] = size;
    pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    pen.clearRect(0, 0, width, height);
    pen.lineJoin = pen.lineCap = "round";
    return pen;
  }

  #drawAxis(head_s, span_s, floor) {
    const pen = this.#pen;
    pen.font = `11px ${this.#style.fontFamily}`;
    pen.textAlign = "center";
    pen.fillStyle = this.#colour("muted");
    for (let offset_s = -Math.floor(span_s); offset_s < span_s * FUTURE_SHARE; offset_s++) {
      const x = Math.round(this.#x(head_s + offset_s)) + 0.5;
      this.#stroke(offset_s ? "edge" : "doubt", 1, [[x, 0], [x, floor]]);
      const label = offset_s ? `${offset_s < 0 ? "−" : "+"}${Math.abs(offset_s)} s` : "now";
      if (offset_s % 2 === 0 && x > 16 && x < this.#canvas.clientWidth - 16) pen.fillText(label, x, floor + 15);
    }
  }

  #drawRebuilt(head_s, floor) {
    const pen = this.#pen;
    pen.fillStyle = this.#colour("rebuilt");
    for (const [start_s, end_s] of this.#pulse.rebuilt_s) {
      const left = this.#x(start_s);
      const width = Math.max(0, this.#x(Math.min(end_s, head_s)) - left);
      pen.globalAlpha = 0.13;
      pen.fillRect(left, 0, width, floor);
      pen.globalAlpha = 1;
      pen.fillRect(left, floor - 3, width, 3);
    }
  }

  #drawWave(from_s) {
    for (const { start_s, heights, isDoubted } of this.#pulse.seconds) {
      if (start_s + 1 < from_s) continue;
      const points = heights.map((value, index) => [this.#x(start_s + index / RATE_HZ), this.#y(value)]);
      this.#stroke(isDoubted ? "doubt" : "pulse", isDoubted ? 1.5 : 2.25, points);
    }
  }

  /** A sketch through each beat's forecast foot, peak and late height. Recent peaks set its level. */
  #drawForecast(head_s, width, floor) {
    const { forecast, beats_s } = this.#pulse;
    const peaks = beats_s.slice(-4).map((beat_s) => this.#pulse.heightAt(beat_s)).filter((value) => value !== null);
    if (!forecast.length || !peaks.length) return;
    const mean = (values) => values.reduce((sum, value) => sum + value) / values.length;
    const foot = this.#ease("foot", mean(peaks) - mean(forecast.map((beat) => beat.amplitude)), stillness.matches ? 1 : EASING);
    const knots = forecast.flatMap(({ peak_s, amplitude, rise_s, lateHeight }, index) => {
      const next = forecast[index + 1];
      const hasRoom = !next || peak_s + 1.5 * LATE_S < next.peak_s - next.rise_s;
      const late = hasRoom ? [[peak_s + LATE_S, foot + lateHeight * amplitude]] : [];
      return [[peak_s - rise_s, foot], [peak_s, foot + amplitude], ...late];
    });
    const pen = this.#pen;
    this.#clipped(this.#x(head_s), width, floor, () => {
      pen.setLineDash([1, 4.5]);
      this.#stroke("forecast", 1.75, smooth(knots).map(([time_s, value]) => [this.#x(time_s), this.#y(value)]));
    });
    for (const { peak_s, amplitude } of forecast) {
      if (peak_s > head_s) this.#drawDot(peak_s, foot + amplitude, "card", "forecast");
    }
  }

  #drawDot(time_s, value, fill, outline) {
    const pen = this.#pen;
    pen.beginPath();
    pen.arc(this.#x(time_s), this.#y(value), fill === "card" ? 4 : 5, 0, 2 * Math.PI);
    pen.fillStyle = this.#colour(fill);
    pen.fill();
    pen.strokeStyle = this.#colour(outline);
    pen.lineWidth = 2;
    pen.stroke();
  }

  #stroke(colour, width, points) {
    const pen = this.#pen;
    pen.beginPath();
    for (const [x, y] of points) pen.lineTo(x, y);
    pen.strokeStyle = this.#colour(colour);
    pen.lineWidth = width;
    pen.stroke();
  }

  #clipped(left, right, bottom, draw) {
    const pen = this.#pen;
    pen.save();
    pen.beginPath();
    pen.rect(left, 0, right - left, bottom);
    pen.clip();
    draw();
    pen.restore();
  }

  #colour(name) {
    return this.#style.getPropertyValue(`--${name}`);
  }
}

/** Half a cosine from each knot to the next. */
function smooth(knots, steps = 8) {
  return knots.slice(1).flatMap(([end_s, end], index) => {
    const [start_s, start] = knots[index];
    return Array.from({ length: steps + 1 }, (_, step) => [
      start_s + ((end_s - start_s) * step) / steps,
      start + ((end - start) * (1 - Math.cos((Math.PI * step) / steps))) / 2,
    ]);
  });
}
