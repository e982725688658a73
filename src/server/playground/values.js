// Shows items, and shares as bars.

import { takes } from "./choices.js";
import { box, html, note, rounded, shortened } from "./dom.js";
import { drawGrid } from "./grid.js";
import { asTyped } from "./json.js";
import { isPattern, toUnits } from "./patterns.js";

/** @import {Info, Item, Layer} from "./types.js" */

/** Enough to recognise a text or payload in a list. */
const PREVIEW_CHARACTERS = 200;

/**
 * A value of an encoded layer, in words.
 * @param {Layer} layer
 * @param {unknown} value
 * @param {string} [between] What separates a record's slots.
 */
export function asWords(layer, value, between = " · ") {
  if (Array.isArray(value)) return `[${value.slice(0, 4).map(rounded).join(", ")}${value.length > 4 ? ", …" : ""}]`;
  if (takes(layer) !== "slots") return String(value);
  return Object.entries(Object(value))
    .map(([name, slot]) => `${name}: ${asTyped(slot)}`)
    .join(between);
}

/**
 * An id or other text of a user's. It cannot reorder the text around it.
 * @param {string} text
 */
export function usersText(text) {
  return html("bdi", {}, text);
}

/**
 * An item's thumbnails, id, texts and payload.
 * @param {Info} info
 * @param {Item} item
 */
export function itemSummary(info, item) {
  const [pictures, texts] = [box("thumbnails"), /** @type {string[]} */ ([])];
  for (const side of /** @type {const} */ (["x", "y"])) {
    const layer = info[side];
    if (!layer || item[side] === undefined) continue;
    if (isPattern(layer)) pictures.append(drawGrid(layer, toUnits(layer, item[side]), { small: true }));
    else texts.push(asWords(layer, item[side]));
  }
  const line = (/** @type {string} */ kind, /** @type {string} */ text) =>
    html(
      "span",
      { class: kind, title: shortened(text, 5 * PREVIEW_CHARACTERS) },
      usersText(shortened(text, PREVIEW_CHARACTERS)),
    );
  const words = box(
    "words",
    line("id", item.id),
    texts.length > 0 && line("detail", texts.join(" → ")),
    item.payload !== null && line("detail payload", JSON.stringify(item.payload)),
  );
  return html("span", { class: "summary" }, pictures, words);
}

/**
 * A bar that glides to each new share.
 * @param {string} name
 */
export function bar(name) {
  const [level, reading] = [box("level"), html("span", { class: "reading" })];
  const element = html("div", { class: `bar ${name}`, role: "meter", "aria-label": name, "aria-valuemax": 1 });
  element.append(box("track", level), reading);
  return {
    element,
    /** @param {number | undefined} share */
    set(share) {
      const shown = Math.min(1, Math.max(0, share ?? 0));
      level.style.width = `${100 * shown}%`;
      reading.textContent = share?.toFixed(2) ?? "–";
      element.ariaValueNow = String(shown);
      return element;
    },
  };
}

/** @param {string[]} ids */
export function idList(ids) {
  return usersText(shortened(ids.join(", "), 500));
}

/** @param {string[]} lost The young items that a write cost. */
export function lostNote(lost) {
  return note("It made these unrecallable: ", idList(lost), ".");
}
