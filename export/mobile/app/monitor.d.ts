export type Channel = $channel_type;
export type Reason = $reason_type;
/** Heights are in the unit of the leading optical channel. */
export type ForecastBeat = Record<$descriptor_type, number>;

/** One second's results, as Python's `Reading.to_dict` names them. A value that cannot be trusted is null. */
export interface Reading {
  /** Seconds since the first sample. */
  time_s: number;
$fields
  /** The newly confirmed beats, on the clock of `time_s`. */
  beats_s: number[];
  forecast: ForecastBeat[] | null;
  biomarkers: Record<string, number> | null;
  /** Why each null is null. */
  withheld: Partial<Record<keyof Reading, Reason>>;
}

export interface Options {
  /** Where the folder `@litertjs/core/wasm/` is served. Not needed in Node, or after `loadLiteRt`. */
  wasm?: string;
  /** In place of the exported one: an SpO2 curve's three terms, then its lowest and highest usable ratio. */
  calibration?: readonly [number, number, number, number, number];
  /** Gets the package's manifest and model, in place of `fetch`. */
  read?: (url: URL) => Promise<ArrayBuffer | Uint8Array>;
}

export class Monitor {
  private constructor();
  /** Rejects a rate or channels other than those that the package was exported for. */
  static load(rateHz: number, channels: readonly Channel[], options?: Options): Promise<Monitor>;
  /**
   * Adds any number of rows, and gives a reading for each second completed. NaN or null is a lost sample.
   * A single channel may come as a flat array. Without `timesS`, the rows must be evenly spaced.
   * With it, they are placed by when they were taken, and a pause of over a minute starts afresh.
   */
  push(samples: ArrayLike<ArrayLike<number | null> | number | null>, timesS?: ArrayLike<number>): Promise<Reading[]>;
  /** Forgets all samples, as for a new recording. */
  reset(): Promise<void>;
  /** Frees the model's memory. */
  close(): Promise<void>;
}
