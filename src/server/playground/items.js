// The items, newest first, with bars that shrink as they fade.

import { segment } from "./api.js";
import { box, button, counted, fill, html, note } from "./dom.js";
import { field, numberIn, textInput } from "./fields.js";
import { attempt, confirmThen, following, form } from "./forms.js";
import { bar, itemSummary, lostNote } from "./values.js";

/** @import {Memory} from "./memory.js" */
/** @import {Item, Recalled, Written} from "./types.js" */

const MOST_ROWS = 30;
/** Pages of large patterns are shorter, so that drawing one stays quick. */
const UNITS_A_PAGE = 1 << 16;
/** Each candidate's strength costs the server a pass over the weights. */
const MOST_RANKED = 100;

/**
 * Only a recall tells strengths. One ranks all of a small memory; in a large one each item is cued with itself.
 * @param {Memory} memory
 * @param {Item[]} items
 */
async function strengthsOf(memory, items) {
  if (items.length === 0) return new Map();
  const isSmall = memory.info.items <= MOST_RANKED;
  const cues = (isSmall ? items.slice(0, 1) : items).map(({ x }) => ({ x }));
  /** @type {{results: Recalled[]}} */
  const { results } = await memory.peek("/recall/batch", {
    cues,
    top_k: isSmall ? MOST_RANKED : 3,
    max_steps: 1,
    patterns: false,
  });
  return new Map(results.flatMap((result) => result.candidates ?? []).map(({ id, strength }) => [id, strength]));
}

/** @param {(method: string, route: string, body?: object) => Promise<void>} write */
function decayForm(write) {
  const trials = textInput("", "5");
  const decay = () => write("POST", "/decay", { trials: numberIn(trials.value) });
  const element = form(
    () => attempt(element, decay),
    box("decay", field("Idle trials", trials, "/trials"), html("button", {}, "Let time pass")),
  );
  return element;
}

/**
 * @param {Memory} memory
 * @param {(item: Item) => void} onPick
 */
export function itemList(memory, onPick) {
  const limit = Math.max(2, Math.min(MOST_ROWS, Math.floor(UNITS_A_PAGE / memory.units)));
  const [count, list, pager] = [note(), html("ol", { class: "items" }), box("actions pager")];
  /** @type {string[]} The cursor of each page after the first, up to the one shown. */
  let cursors = [];
  /** @type {string | null} */
  let next = null;
  /** @type {Map<string, ReturnType<typeof itemRow>>} */
  let rows = new Map();

  const cost = box("outcome");
  cost.role = "status";

  /**
   * Writes, and says which other items that cost.
   * @param {string} method
   * @param {string} route
   * @param {object} [body]
   */
  async function write(method, route, body) {
    /** @type {Written | undefined} */
    const reply = await memory.write(method, route, body);
    if (reply?.lost) fill(cost, box("verdict mixed", lostNote(reply.lost)));
  }

  /** @param {Item} first */
  function itemRow(first) {
    let item = first;
    const [retention, strength] = [bar("retention"), bar("strength")];
    const pick = button("", () => onPick(item), { class: "pick", "aria-label": `Use ${item.id} as the cue` });
    const words = {
      question: `Forget ${item.id}?`,
      detail: "The weights are rebuilt from the others.",
      verb: "Forget",
    };
    const forget = () => confirmThen(words, () => write("DELETE", `/items/${segment(item.id)}`));
    const cross = button("×", forget, { class: "quiet cross", "aria-label": `Forget ${item.id}`, title: "Forget" });
    return {
      element: html("li", {}, pick, box("bars", retention.element, strength.element), cross),
      /**
       * @param {Item} latest
       * @param {number | undefined} held
       */
      show(latest, held) {
        item = latest;
        fill(pick, itemSummary(memory.info, item)).style.setProperty("--retention", String(item.retention));
        retention.set(item.retention);
        strength.set(held);
      },
    };
  }

  async function load() {
    const page = await memory.items(limit, cursors.at(-1));
    const strengths = await strengthsOf(memory, page.items);
    // Rows are kept, and their styles computed before they change, so that their bars glide.
    rows = new Map(page.items.map((item) => [item.id, rows.get(item.id) ?? itemRow(item)]));
    fill(list, ...[...rows.values()].map((row) => row.element)).getBoundingClientRect();
    for (const item of page.items) rows.get(item.id)?.show(item, strengths.get(item.id));
    next = page.next;
    count.textContent = `${counted(memory.info.items, "item")}, newest first`;
    newer.disabled = cursors.length === 0;
    older.disabled = next === null;
    pager.hidden = newer.disabled && older.disabled;
  }

  /** @param {string[]} path */
  function turnTo(path) {
    cursors = path;
    list.scrollTop = 0;
    reload();
  }

  const newer = button("Newer", () => turnTo(cursors.slice(0, -1)));
  const older = button("Older", () => next !== null && next !== cursors.at(-1) && turnTo([...cursors, next]));
  fill(pager, newer, older).hidden = true;
  const body = box("shelf-body", list, pager);
  const reload = following(body, load);
  const legend = box(
    "legend",
    html("span", { class: "key retention" }, html("b", {}, "Retention"), " is what time has left of it."),
    html("span", { class: "key strength" }, html("b", {}, "Strength"), " is how well the network holds it."),
  );
  const head = box("card-head", html("h2", {}, "In memory"), count);
  const decay = memory.info.beta < 1 && decayForm(write);
  const element = html("section", { class: "card shelf", "aria-label": "Items" }, head, legend, body, cost, decay);

  function update() {
    fill(cost);
    turnTo([]);
  }

  return { element, update };
}
