// Labelled controls.

import { box, html, note, uniqueId } from "./dom.js";

/**
 * @param {string} label
 * @param {HTMLElement} control
 * @param {string} [pointer] The part of the request that it gives. Errors about that part appear here.
 * @param {string} [hint]
 */
export function field(label, control, pointer, hint) {
  control.id ||= uniqueId();
  const caption = html("label", { for: control.id, id: uniqueId() }, label);
  if (!control.matches("input, select, textarea")) control.setAttribute("aria-labelledby", caption.id);
  return html("div", { class: "field", "data-pointer": pointer }, caption, control, hint !== undefined && note(hint));
}

/** @param {Record<string, string>} labels By value. */
export function select(labels) {
  return html("select", {}, ...Object.entries(labels).map(([value, label]) => html("option", { value }, label)));
}

/** @param {string[]} values */
export function selectOf(values) {
  return select(Object.fromEntries(values.map((value) => [value, value])));
}

/**
 * Radio buttons in a row.
 * @param {string} label
 * @param {Record<string, string>} labels By value. The first is chosen.
 */
export function segmented(label, labels) {
  const name = uniqueId();
  const choices = Object.entries(labels).map(([value, text], index) =>
    html("label", {}, html("input", { type: "radio", name, value, checked: index === 0 }), text),
  );
  const element = html("div", { class: "segmented", role: "radiogroup", "aria-label": label }, ...choices);
  return { element, value: () => [...element.querySelectorAll("input")].find((input) => input.checked)?.value };
}

/**
 * @param {string} label
 * @param {boolean} checked
 */
export function checkbox(label, checked) {
  const input = html("input", { type: "checkbox", checked });
  return { input, element: html("label", { class: "check" }, input, label) };
}

/**
 * @param {string} label
 * @param {number} most
 * @param {(value: number) => string} describe
 */
export function slider(label, most, describe) {
  const input = html("input", { type: "range", min: 0, max: most, value: 0, id: uniqueId() });
  const reading = html("span", { class: "reading" });
  const set = (/** @type {number} */ value) => {
    input.value = String(value);
    reading.textContent = describe(input.valueAsNumber);
    input.setAttribute("aria-valuetext", reading.textContent);
  };
  input.addEventListener("input", () => set(input.valueAsNumber));
  set(0);
  return { input, set, element: box("field slider", html("label", { for: input.id }, label), reading, input) };
}

/**
 * @param {string} placeholder
 * @param {string} [value]
 */
export function textInput(placeholder, value) {
  return html("input", { type: "text", placeholder, value, spellcheck: "false", autocapitalize: "off" });
}

/**
 * The number typed, or nothing. Any other text goes as it is, for the server to say what it accepts.
 * @param {string} text
 */
export function numberIn(text) {
  if (text.trim() === "") return undefined;
  return Number.isFinite(Number(text)) ? Number(text) : text;
}

/**
 * @param {string} summary
 * @param {import("./dom.js").Child[]} fields
 */
export function moreOptions(summary, ...fields) {
  return html("details", { class: "more" }, html("summary", {}, summary), box("fields", ...fields));
}
