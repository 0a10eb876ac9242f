// One source: its state, its waveform and its values.

import { fromTemplate, sentence, setText } from "./elements.js";
import { now_s } from "./feed.js";
import { writeFit } from "./fit.js";
import { Pulse } from "./pulse.js";
import { Scope } from "./scope.js";
import { Tile } from "./tile.js";

const STALE_AFTER_S = 3; // as in the terminal; a band's readings can come 2 s apart
const LOW_BATTERY_PCT = 15;
const HIGH_LOSS_PCT = 5;

export class Panel {
  element = fromTemplate("source");
  #pulse = new Pulse();
  #scope = new Scope(this.element.querySelector("canvas"), this.#pulse);
  #tiles = new Map();
  #source = null;
  #second = null;
  #samples_at_s = 0;
  #isCurrent = false;
  #isAwaitingSamples = true; // what came before a link broke is not current once it is back

  take({ source, second, at_s }) {
    this.#source = source;
    if (source.link?.is_connected === false) this.#isAwaitingSamples = true;
    else if (second?.has_samples) this.#isAwaitingSamples = false;
    if (!second) return;
    this.#second = second;
    if (second.has_samples) this.#samples_at_s = at_s;
    this.#pulse.take(second, at_s);
    for (const [key, label, unit, decimals, shown] of second.values) {
      if (!this.#tiles.has(key)) {
        this.#tiles.set(key, new Tile(key, label, unit, decimals));
        this.element.querySelector(".values").append(this.#tiles.get(key).element);
      }
      this.#tiles.get(key).take(second.time_s, shown);
    }
  }

  /** `closed` is why there is no connection to the run, or null, and `failure` is the cause if it failed. */
  write(closed, failure) {
    const { element } = this;
    const { title, note, link, is_replay } = this.#source;
    const [state, status, explanation] = this.#state(closed, failure);
    this.#isCurrent = state === "live" || state === "replay";
    element.dataset.state = state;
    setText(element, "h1", title);
    setText(element, ".status", is_replay && state !== "replay" ? `Replay · ${status}` : status);
    setText(element, ".curtain", explanation);
    const unforecast = this.#isCurrent && !explanation && this.#second.why_no_forecast;
    setText(element, ".unforecast", unforecast ? `No forecast: ${unforecast}` : "");
    setText(element, ".clock", this.#second?.clock ?? "");
    setText(element, ".note", this.#isCurrent || (!closed && link?.is_connected === false) ? sentence(note) : "");

    const known = closed ? null : link;
    const battery = known?.is_connected ? known.battery_pct : null;
    const lost = this.#isCurrent || (known?.is_connected && known.lost_pct >= HIGH_LOSS_PCT) ? (link?.lost_pct ?? null) : null;
    setText(element, ".link", known ? (known.is_connected ? "Connected" : "Not connected") : "");
    setText(element, ".battery", battery === null ? "" : `Battery ${battery}%`)
      .classList.toggle("low", battery <= LOW_BATTERY_PCT);
    setText(element, ".loss", lost === null ? "" : `${lost.toFixed(1)}% of recent samples lost`)
      .classList.toggle("low", lost >= HIGH_LOSS_PCT);

    this.#tiles.forEach((tile) => tile.write(this.#second.time_s, this.#isCurrent));
    writeFit(element.querySelector(".fit"), this.#isCurrent ? this.#second.leds : []);
    element.querySelector(".key.rebuilt").hidden = !this.#tiles.has("spo2_ratio");
  }

  draw() {
    this.#scope.draw(this.#isCurrent);
  }

  /** The state's name for the style sheet, a word for it, and what is written over the waveform. */
  #state(closed, failure) {
    const { link, is_replay, has_run_out } = this.#source;
    const isAway = link?.is_connected === false;
    const age_s = now_s() - this.#samples_at_s;
    if (closed === "ended" && failure) return ["stopped", "Failed", failure];
    if (closed === "ended" && has_run_out) return ["ended", "Ended", `The end of the ${is_replay ? "file" : "input"}`];
    if (closed === "ended") return ["ended", "Stopped", "The run was stopped"];
    if (closed === "paused") return ["waiting", "Connecting", ""];
    if (closed) return ["stopped", "No connection", "No data"];
    if (isAway && this.#second) return ["stopped", "Band gone", "The band is not connected"];
    if (this.#isAwaitingSamples) return ["waiting", "Waiting", isAway ? "Looking for the band" : "Waiting for samples"];
    if (age_s > STALE_AFTER_S) return ["stopped", "No data", `No samples for ${Math.floor(age_s)} s`];
    const explanation = this.#pulse.isBlank ? sentence(this.#second.doubt ?? "") : "";
    return is_replay ? ["replay", "Replay", explanation] : ["live", "Live", explanation];
  }
}
