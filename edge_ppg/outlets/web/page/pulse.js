// The last stretch of the pulse and what was found in it, all on the signal's own clock.

export const RATE_HZ = 50;
const KEPT_S = 20;
// Two gentle high-passes take out a wrist's wander. A steeper one would pull the peaks from under their beats.
const LEAK = Math.exp((-2 * Math.PI * 0.2) / RATE_HZ);
const RECENT_S = 8;

export class Pulse {
  /** Each holds `start_s`, `heights` from then on with both ends included, and `isDoubted`. */
  seconds = [];
  beats_s = [];
  /** Each holds `peak_s`, `amplitude`, `rise_s` and `lateHeight`. */
  forecast = [];
  /** Pairs of times that do not overlap. */
  rebuilt_s = [];
  /** Whether the newest second had nothing to draw. */
  isBlank = false;
  /** When the newest sample was taken. */
  end_s = 0;
  #zeros_s = [];
  #halfFiltered = 0;

  take(second, at_s) {
    const start_s = second.wave_end_s - 1;
    const since_s = start_s - KEPT_S;
    this.end_s = second.wave_end_s;
    this.isBlank = !second.wave;
    if (second.wave) this.#takeWave(start_s, second.wave, Boolean(second.doubt));
    else this.#halfFiltered = 0;
    this.seconds = this.seconds.filter(({ start_s }) => start_s > since_s);
    this.beats_s = [...this.beats_s, ...second.beats_s].filter((beat_s) => beat_s > since_s);
    this.#takeForecast(second.forecast);
    if (second.rebuilt_s) this.#takeRebuilt(second.rebuilt_s);
    this.rebuilt_s = this.rebuilt_s.filter(([, end_s]) => end_s > since_s);
    this.#zeros_s = [...this.#zeros_s.slice(1 - RECENT_S), at_s - start_s];
  }

  /** Add this to a time of the signal for when to show it, so that even a late second comes just in time. */
  get zero_s() {
    const [newest_s, latest_s] = [this.#zeros_s.at(-1), Math.max(...this.#zeros_s)];
    return Math.min(latest_s, newest_s + 1);
  }

  /** Null where nothing is drawn. */
  heightAt(time_s) {
    const second = this.seconds.findLast(({ start_s }) => start_s <= time_s);
    return second?.heights[Math.round((time_s - second.start_s) * RATE_HZ)] ?? null;
  }

  #takeWave(start_s, { step, heights: raw }, isDoubted) {
    const heights = [this.heightAt(start_s - 0.001) ?? 0];
    raw.forEach((height, index) => {
      const change = step * (height - (raw[index - 1] ?? 0)) - (1 - LEAK) * this.#halfFiltered;
      this.#halfFiltered += change;
      heights.push(LEAK * heights[index] + change);
    });
    this.seconds.push({ start_s, heights, isDoubted });
  }

  /** A forecast starts a little ahead, so earlier ones fill in before it. */
  #takeForecast(beats) {
    const coming = beats.map(([peak_s, amplitude, rise_s, lateHeight]) => ({ peak_s, amplitude, rise_s, lateHeight }));
    const [first, next] = coming;
    const until_s = first ? first.peak_s - (next.peak_s - first.peak_s) / 2 : -Infinity;
    const earlier = this.forecast.filter(({ peak_s }) => this.end_s - RECENT_S / 2 < peak_s && peak_s < until_s);
    this.forecast = [...earlier, ...coming];
  }

  #takeRebuilt([start_s, end_s]) {
    const touches = ([from_s, to_s]) => from_s <= end_s + 0.001 && to_s >= start_s - 0.001;
    const joined = [start_s, end_s, ...this.rebuilt_s.filter(touches).flat()];
    this.rebuilt_s = [...this.rebuilt_s.filter((span) => !touches(span)), [Math.min(...joined), Math.max(...joined)]];
  }
}
