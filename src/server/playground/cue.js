// The cue for one side. A pattern can be damaged on its way to the memory.

import { takes } from "./choices.js";
import { box, button, counted, fill } from "./dom.js";
import { editorFor } from "./editors.js";
import { field, selectOf, slider } from "./fields.js";
import { drawGrid } from "./grid.js";
import { BLANK_PARTS, damaged, isPattern, toUnits, toValue } from "./patterns.js";

/** @import {Layer, Side, Units} from "./types.js" */

/**
 * @typedef {object} Cue
 * @property {HTMLElement[]} stages The value as given and, for a pattern, as damaged.
 * @property {HTMLElement} [controls]
 * @property {(value: unknown) => void} set
 * @property {() => {value: unknown, original?: Units}} read
 */

const HINTS = {
  text: "Typos and letter case are forgiven.",
  slots: "Leave a value empty to ask for it.",
  vector: "Compared by angle.",
};

/**
 * Its elements send an `input` event for each change.
 * @param {Layer} layer
 * @param {Side} side
 * @param {number} percent The noise to begin with.
 * @returns {Cue}
 */
export function cueFor(layer, side, percent) {
  const editor = editorFor(layer, `/${side}`);
  if (!isPattern(layer)) {
    const stage = field(`Cue ${side}`, editor.element, `/${side}`, HINTS[/** @type {keyof HINTS} */ (takes(layer))]);
    return { stages: [stage], set: editor.set, read: () => ({ value: editor.get() }) };
  }

  let seed = 1;
  const flipsAt = (/** @type {number} */ share) => Math.round((layer.size * share) / 100);
  const noise = slider("Noise", 50, (share) => `${share}%, ${counted(flipsAt(share), "flip")}`);
  noise.set(percent);
  const blank = selectOf(BLANK_PARTS);
  const picture = box("picture");
  const damagedStage = field("Damaged cue", picture, `/${side}`);
  damagedStage.classList.add("leads");
  picture.role = "img";

  /**
   * @param {string} label
   * @param {() => void} change
   */
  const changer = (label, change) =>
    button(label, () => {
      change();
      controls.dispatchEvent(new Event("input", { bubbles: true }));
    });
  const controls = box(
    "damage",
    noise.element,
    field("Blank out", blank),
    box(
      "actions",
      changer("New noise", () => seed++),
      changer("Clear", () => editor.set(undefined)),
    ),
  );

  return {
    stages: [field(`Draw ${side}`, editor.element), damagedStage],
    controls,
    set: editor.set,
    read() {
      const original = toUnits(layer, editor.get());
      const units = damaged(layer, original, { flips: flipsAt(noise.input.valueAsNumber), seed, blank: blank.value });
      fill(picture, drawGrid(layer, units, { original }));
      return { value: toValue(layer, units), original };
    },
  };
}
