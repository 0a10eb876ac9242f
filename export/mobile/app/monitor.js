// Samples in, one reading a second out, in LiteRT.js. monitor.d.ts describes the interface.

import { getGlobalLiteRtPromise, loadAndCompile, loadLiteRt, Tensor } from "@litertjs/core";

const LONGEST_STEP = 2.5; // in sample periods: between stamps further apart, samples were lost
const LONGEST_PAUSE_S = 60;
// Written out, so that a bundler finds them.
const MANIFEST = new URL("./manifest.json", import.meta.url);
const MODEL = new URL("./edge_ppg.tflite", import.meta.url);

async function download(url) {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`${url} cannot be fetched: ${response.status}`);
  return response.arrayBuffer();
}

export class Monitor {
  #manifest; #model; #calibration; #timeS; #count; #rows; #last; #startS;
  #tensors = {};
  #queue = Promise.resolve();

  static async load(rateHz, channels, { wasm, calibration, read = download } = {}) {
    const manifest = JSON.parse(new TextDecoder().decode(await read(MANIFEST)));
    if (rateHz !== manifest.rate_hz || String(channels) !== String(manifest.channels)) {
      const wanted = `--rate ${rateHz} --channels ${channels}`;
      throw new RangeError(`this is for ${manifest.channels} at ${manifest.rate_hz} Hz: export with ${wanted}`);
    }
    if (!wasm && !getGlobalLiteRtPromise()) throw new TypeError("wasm must be the URL of @litertjs/core/wasm/");
    await (getGlobalLiteRtPromise() ?? loadLiteRt(wasm));
    const model = await loadAndCompile(new Uint8Array(await read(MODEL)), { accelerator: "wasm" });
    return new this(manifest, model, calibration ?? manifest.calibration);
  }

  constructor(manifest, model, calibration) {
    [this.#manifest, this.#model, this.#calibration] = [manifest, model, calibration];
    this.#forget();
  }

  push(samples, timesS) {
    const rows = Array.from(samples, (row) => Array.from(row?.length ? row : [row], (value) => value ?? NaN));
    const stamps = timesS && Array.from(timesS);
    return this.#inTurn(async () => {
      this.#check(rows, stamps);
      const readings = [];
      for (const [index, row] of rows.entries()) {
        for (const placed of stamps ? this.#place(row, stamps[index]) : [row]) {
          this.#rows.push(placed);
          if (++this.#count === this.#samplesBefore(this.#timeS + 1)) readings.push(await this.#step());
        }
      }
      return readings;
    });
  }

  reset() {
    return this.#inTurn(() => this.#forget());
  }

  close() {
    return this.#inTurn(() => [...Object.values(this.#tensors), this.#model].forEach((each) => each.delete()));
  }

  /** Calls that overlap take effect in the order in which they were made. */
  #inTurn(work) {
    const result = this.#queue.then(work);
    this.#queue = result.catch(() => {});
    return result;
  }

  #check(rows, stamps) {
    const width = this.#manifest.channels.length;
    if (!rows.every((row) => row.length === width && row.every((value) => typeof value === "number"))) {
      throw new TypeError(`samples must be rows of ${width} numbers`);
    }
    const rises = (timeS, i) => Number.isFinite(timeS) && !(timeS <= (stamps[i - 1] ?? this.#last?.timeS));
    if (stamps && !(stamps.length === rows.length && stamps.every(rises))) {
      throw new RangeError("timesS must have a time in seconds for each row, each later than the last");
    }
  }

  #forget() {
    [this.#timeS, this.#count, this.#rows, this.#last] = [0, 0, [], undefined];
    for (const [name, shape] of Object.entries(this.#manifest.tensors)) {
      this.#set(name, name === "calibration" ? this.#calibration : shape.reduce((a, b) => a * b));
    }
  }

  /** The evenly spaced rows up to this one, on a line from the one before. */
  *#place(row, timeS) {
    if (timeS - this.#last?.timeS > LONGEST_PAUSE_S) this.#forget();
    const rateHz = this.#manifest.rate_hz;
    if (!this.#last) this.#startS = timeS - this.#count / rateHz;
    const last = this.#last ?? { row, timeS };
    this.#last = { row, timeS };
    const span = (timeS - last.timeS) * rateHz;
    for (let early; (early = (timeS - this.#startS) * rateHz - this.#count) > -1e-3; ) {
      if (early < (span > LONGEST_STEP ? 0.5 : 1e-3)) yield row;
      else yield row.map((value, i) => (span > LONGEST_STEP ? NaN : value + ((last.row[i] - value) * early) / span));
    }
  }

  #samplesBefore(timeS) {
    return Math.ceil(timeS * this.#manifest.rate_hz - 1e-6);
  }

  /** `content` is a tensor, its numbers, or how many zeros it holds. */
  #set(name, content) {
    this.#tensors[name]?.delete();
    const shape = this.#manifest.tensors[name];
    this.#tensors[name] = content instanceof Tensor ? content : new Tensor(new Float32Array(content), shape);
  }

  async #step() {
    const { tensors, steps, rate_hz } = this.#manifest;
    const rows = this.#rows.splice(0);
    this.#set("timing", [rows.length, this.#samplesBefore(this.#timeS) - this.#timeS * rate_hz]);
    this.#set("samples", Array.from({ length: tensors.samples[0] }, (_, i) => rows[i] ?? rows.at(-1)).flat());
    for (const { name, when } of steps) {
      if (when && !this.#tensors[when].toTypedArray()[0]) continue;
      const outputs = await this.#model.run(name, this.#tensors);
      for (const end in outputs) this.#set(end.replace(/^next_/, ""), outputs[end]);
    }
    return this.#reading(++this.#timeS);
  }

  #reading(timeS) {
    const { lacking, reasons, decimals, descriptors, biomarkers } = this.#manifest;
    const reading = { time_s: timeS, biomarkers: {}, withheld: { ...lacking } };
    const numbers = (field, tensor = field) => {
      const [code, ...values] = this.#tensors[tensor].toTypedArray();
      if (code) reading.withheld[field] = reasons[code];
      return values;
    };
    const round = (value, digits) => Number(value.toFixed(digits));
    for (const field in decimals) reading[field] = round(numbers(field)[0], decimals[field]);
    for (const head in biomarkers) reading.biomarkers[head] = round(numbers("biomarkers", biomarkers[head])[0], 2);
    const beatsS = [...this.#tensors.beats_s.toTypedArray()].filter(Number.isFinite);
    reading.beats_s = beatsS.map((beatS) => round(timeS + beatS, 4));
    reading.forecast = [];
    for (const values = lacking.forecast ? [] : numbers("forecast"); values.length; ) {
      reading.forecast.push(Object.fromEntries(descriptors.map((name) => [name, values.shift()])));
    }
    for (const field in reading.withheld) reading[field] = null;
    return reading;
  }
}
