// Keeps a connection to the run, and says when each line was written by this device's clock.

const SILENCE_S = 3; // the server writes at least every 1.2 s
const FIRST_ANSWER_S = 10;
const LONGEST_LAG_S = 15; // then the path is clogged, or this device's clock has jumped
const RETRY_S = 1;
const DRIFT_PER_LINE_S = 0.001;

export const now_s = () => Date.now() / 1000;

/**
 * Calls `onOpen()` before the lines of each connection, which begin with the last few minutes;
 * `onLine(line)` for each, with `at_s` on the clock of `now_s`; and `onClose(why)` after them.
 */
export async function follow({ onOpen, onLine, onClose }) {
  let connection;
  // A hidden page is throttled, and would come back showing the past.
  document.addEventListener("visibilitychange", () => connection?.abort());
  addEventListener("hashchange", () => connection?.abort());
  for (;;) {
    if (document.hidden) {
      onClose("paused");
      await new Promise((shown) => document.addEventListener("visibilitychange", shown, { once: true }));
    }
    connection = new AbortController();
    const why = await read(connection, onOpen, onLine).catch(() => "lost");
    connection.abort();
    if (document.hidden) continue;
    onClose(why);
    await new Promise((done) => setTimeout(done, 1000 * RETRY_S));
  }
}

async function read(connection, onOpen, onLine) {
  let watchdog = setTimeout(() => connection.abort(), 1000 * FIRST_ANSWER_S);
  const token = location.hash.match(/\w+/)?.[0];
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const response = await fetch("feed", { headers, signal: connection.signal });
  if (!response.ok) return { 403: token ? "refused" : "tokenless", 503: "full" }[response.status] ?? "lost";

  let offset_s = null;
  let timely_s = now_s();
  for await (const line of linesOf(response)) {
    if (offset_s === null) onOpen();
    // The quickest line so far tells how the two clocks stand, so any delay of a later one shows as age.
    offset_s = Math.min((offset_s ?? Infinity) + DRIFT_PER_LINE_S, now_s() - line.at_s);
    line.at_s += offset_s;
    timely_s = Math.max(timely_s, line.at_s);
    if (now_s() - timely_s > LONGEST_LAG_S) break;
    clearTimeout(watchdog);
    watchdog = setTimeout(() => connection.abort(), 1000 * SILENCE_S);
    onLine(line);
    if (line.ended) return "ended";
  }
  return "lost";
}

async function* linesOf(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const lines = (rest + chunk.value).split("\n");
    rest = lines.pop();
    yield* lines.map((text) => JSON.parse(text));
  }
}
