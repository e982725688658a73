// The control for a value of each kind of layer.

import { Problem } from "./api.js";
import { takes } from "./choices.js";
import { box, button, fill, html } from "./dom.js";
import { numberIn, textInput } from "./fields.js";
import { gridEditor } from "./grid-editor.js";
import { asTyped, parseOrText } from "./json.js";
import { isPattern } from "./patterns.js";

/** @import {Editor, Layer} from "./types.js" */

/**
 * @param {Layer} layer
 * @param {string} pointer Where the value goes in the request.
 */
export function editorFor(layer, pointer) {
  if (isPattern(layer)) return gridEditor(layer);
  if (takes(layer) === "slots") return recordEditor(pointer);
  return takes(layer) === "text" ? textEditor() : embeddingEditor(layer);
}

/** @returns {Editor} */
function textEditor() {
  const element = html("textarea", { rows: 2, placeholder: "Any text", spellcheck: "false" });
  element.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    element.form?.requestSubmit();
  });
  return {
    element,
    get: () => element.value,
    set(value) {
      element.value = String(value ?? "");
    },
  };
}

/**
 * @param {Layer} layer
 * @returns {Editor}
 */
function embeddingEditor(layer) {
  const element = html("textarea", { rows: 4, placeholder: `${layer.size} numbers, with commas or spaces between` });
  return {
    element,
    get: () => (element.value.match(/[^\s,[\]]+/g) ?? []).map(numberIn),
    set(value) {
      element.value = Array.isArray(value) ? value.join(", ") : "";
    },
  };
}

/**
 * Rows of slots. One without a value is left out, so clearing it asks the memory for it.
 * @param {string} pointer
 * @returns {Editor}
 */
function recordEditor(pointer) {
  const rows = box("slots");

  /** @param {[string, unknown]} slot */
  function slotRow([name, value]) {
    const inputs = [textInput("slot", name), textInput("value", value === undefined ? "" : asTyped(value))];
    inputs[0].ariaLabel = "Slot name";
    inputs[1].ariaLabel = name ? `Value of ${name}` : "Slot value";
    return box("slot", ...inputs);
  }

  function addSlot() {
    rows
      .appendChild(slotRow(["", undefined]))
      .querySelector("input")
      ?.focus();
  }

  const slots = () => [...rows.children].map((row) => [...row.querySelectorAll("input")].map((input) => input.value));
  fill(rows, slotRow(["", undefined]), slotRow(["", undefined]));
  return {
    element: html("div", { role: "group" }, rows, button("Add a slot", addSlot, { class: "quiet" })),
    get() {
      /** @type {Map<string, unknown>} */
      const record = new Map();
      for (const [name, value] of slots().map((texts) => texts.map((text) => text.trim()))) {
        if (value === "") continue;
        if (name === "") throw new Problem(`the slot that holds “${value}” needs a name`, pointer);
        if (record.has(name)) throw new Problem(`the slot “${name}” is given twice`, pointer);
        record.set(name, parseOrText(value));
      }
      return Object.fromEntries(record);
    },
    set(value) {
      // Clearing keeps the names: the next record most likely has the same slots.
      fill(rows, ...(value ? Object.entries(value).map(slotRow) : slots().map(([name]) => slotRow([name, undefined]))));
    },
  };
}
