// The package's entry in Node. LiteRT.js expects a browser, so it is lent what a web worker would have.

import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { getGlobalLiteRtPromise, loadLiteRt } from "@litertjs/core";
import { Monitor as WebMonitor } from "./monitor.js";

const require = createRequire(import.meta.url);

function startLiteRt() {
  globalThis.self ??= globalThis;
  globalThis.importScripts = (path) => {
    delete globalThis.importScripts;
    const source = `${readFileSync(path, "utf8")}\nreturn ModuleFactory;`;
    self.ModuleFactory = new Function("require", "__dirname", "__filename", source)(require, dirname(path), path);
    self.Module = { printErr: (line) => /^(INFO|WARNING)/.test(line) || console.error(line) };
  };
  const warn = console.warn;
  console.warn = (...words) => /WebGPU/.test(words[0]) || warn(...words);
  const folder = join(dirname(require.resolve("@litertjs/core/package.json")), "wasm");
  return loadLiteRt(folder).finally(() => (console.warn = warn));
}

export class Monitor extends WebMonitor {
  static async load(rateHz, channels, options) {
    await (getGlobalLiteRtPromise() ?? startLiteRt());
    return super.load(rateHz, channels, { read: async (url) => readFileSync(url), ...options });
  }
}
