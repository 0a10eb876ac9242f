// One value with its trend, or the reason why it is withheld.

import { fromTemplate, sentence, setText } from "./elements.js";

const SHORTEST_TREND_S = 60;
const LONGEST_TREND_S = 300;
// So that a steady value looks steady, a trend spans at least this much of the value and of its last digit.
const LEAST_RANGE_SHARE = 0.12;
const LEAST_RANGE_STEPS = 6;

export class Tile {
  element = fromTemplate("value");
  #decimals;
  #history = []; // of [time_s, number or reason]
  #written = "";

  constructor(key, label, unit, decimals) {
    this.#decimals = decimals;
    this.element.dataset.key = key;
    setText(this.element, "h2", label);
    setText(this.element, ".unit", unit);
  }

  take(time_s, shown) {
    this.#history.push([time_s, shown]);
    while (this.#history[0][0] < time_s - LONGEST_TREND_S) this.#history.shift();
  }

  /** A value that is not current is taken off the page; its trend stays. */
  write(time_s, isCurrent) {
    if (this.#written === `${time_s} ${isCurrent}`) return;
    this.#written = `${time_s} ${isCurrent}`;
    const [last_s, last] = this.#history.at(-1);
    this.element.hidden = last_s !== time_s; // while biomarkers are withheld, one tile stands for them all
    const shown = isCurrent ? last : null;
    const isNumber = typeof shown === "number";
    setText(this.element, ".number", isNumber ? shown.toFixed(this.#decimals) : "").parentNode.hidden = !isNumber;
    const reason = setText(this.element, ".reason", isNumber ? "" : sentence(shown ?? "–"));
    reason.hidden = isNumber;
    reason.classList.toggle("blank", shown === null);
    this.#writeTrend(time_s);
  }

  #writeTrend(end_s) {
    const numbers = this.#history.map(([, value]) => value).filter((value) => typeof value === "number");
    const [low, high] = [Math.min(...numbers), Math.max(...numbers)];
    const range = Math.max(high - low, LEAST_RANGE_SHARE * high, LEAST_RANGE_STEPS * 10 ** -this.#decimals);
    const span_s = Math.max(SHORTEST_TREND_S, end_s - this.#history[0][0]);
    let path = "";
    let before_s = null;
    for (const [time_s, value] of this.#history) {
      if (typeof value !== "number") continue;
      const x = 100 * (1 - (end_s - time_s) / span_s);
      const point = `${x.toFixed(1)} ${(48 - (80 * (value - (low + high) / 2)) / range).toFixed(1)}`;
      path += before_s === time_s - 1 ? `L${point}` : `M${point}h0`; // withheld seconds stay a gap
      before_s = time_s;
    }
    this.element.querySelector("path").setAttribute("d", path);
    const ends = new Set([low, high].map((value) => value.toFixed(this.#decimals)));
    const words = `${Math.ceil(span_s / 60)} min: ${[...ends].join(" to ")}`;
    setText(this.element, ".range", numbers.length ? words : "");
  }
}
