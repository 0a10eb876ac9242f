// The table of each LED's level, headroom and pulse size, with what to change.

import { fromTemplate, sentence, setText } from "./elements.js";

export function writeFit(card, leds) {
  const table = card.querySelector("table");
  card.hidden = !leds.length;
  while (table.tBodies.length < leds.length) table.append(fromTemplate("led"));
  leds.forEach(([name, level, headroom, pulse, advice], index) => {
    const rows = table.tBodies[index];
    setText(rows, "th", name);
    setText(rows, ".level", level);
    setText(rows, ".headroom", headroom || "range unknown");
    setText(rows, ".size", pulse || "–");
    setText(rows, ".advice", sentence(advice)).parentNode.hidden = !advice;
  });
}
