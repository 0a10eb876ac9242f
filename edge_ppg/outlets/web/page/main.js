import { follow } from "./feed.js";
import { Panel } from "./panel.js";

const NOTICES = {
  lost: "No connection to edge-ppg. Trying again…",
  refused: "This page needs the whole link that edge-ppg gave, with the token after the #.",
  full: "Too many pages are open on this run. Close one, and this will connect.",
};
const FRAME_MS = 28; // every other frame at 60 Hz, which spares a phone's battery
const TEXT_MS = 200;

const main = document.querySelector("main");
const notice = document.querySelector("#notice");
let panels = [];
let closed = "paused"; // why there is no connection, or null

follow({
  onOpen() {
    panels = [];
    main.replaceChildren();
    closed = null;
  },
  onLine(line) {
    const index = line.source.index;
    if (!panels[index]) {
      panels[index] = new Panel();
      main.replaceChildren(...panels.flatMap((panel) => panel.element));
    }
    panels[index].take(line);
  },
  onClose(why) {
    // After a run has ended, failing to reach it is no news.
    if (!(closed === "ended" && (why === "lost" || why === "paused"))) closed = why;
    writeText();
  },
});

function writeText() {
  const text = NOTICES[closed] ?? "";
  if (notice.textContent !== text) notice.textContent = text;
  notice.hidden = !text;
  panels.forEach((panel) => panel.write(closed));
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
