// A grid to draw on, with a pointer or with the arrow keys and Space.

import { box, fill, html, svg } from "./dom.js";
import { drawGrid } from "./grid.js";
import { gridOf, levels, toUnits, toValue } from "./patterns.js";

/** @import {Editor, Layer} from "./types.js" */

/** @type {Record<string, [number, number]>} */
const MOVES = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

/**
 * Sends an `input` event for each change.
 * @param {Layer} layer
 * @returns {Editor}
 */
export function gridEditor(layer) {
  const { rows, columns } = gridOf(layer);
  const [off, on] = levels(layer);
  let units = toUnits(layer, undefined);
  let [row, column, ink] = [0, 0, on];

  const cursor = svg("rect", { class: "cursor", width: 20, height: 20 });
  const picture = box("picture");
  const spoken = html("span", { class: "unseen", "aria-live": "polite" });
  const element = html(
    "div",
    { class: "pad", tabindex: 0, role: "application", "aria-description": "Arrow keys move. Space flips a unit." },
    picture,
    spoken,
  );

  const isOn = () => (units[row * columns + column] ?? off) > (off + on) / 2;
  const draw = () => fill(picture, drawGrid(layer, units)).firstElementChild?.append(cursor);

  /**
   * @param {number} toRow
   * @param {number} toColumn
   */
  function moveTo(toRow, toColumn) {
    const isInside = toRow >= 0 && toColumn >= 0 && toColumn < columns && toRow * columns + toColumn < layer.size;
    if (isInside) [row, column] = [toRow, toColumn];
    cursor.setAttribute("transform", `translate(${column * 20} ${row * 20})`);
    return isInside;
  }

  /**
   * The cell under a pointer. The picture is centred in a square.
   * @param {PointerEvent} event
   * @returns {[number, number]}
   */
  function cellAt(event) {
    const { left, top, width, height } = picture.getBoundingClientRect();
    const cell = Math.min(width / columns, height / rows);
    const [down, across] = [event.clientY - top - height / 2, event.clientX - left - width / 2];
    return [Math.floor(down / cell + rows / 2), Math.floor(across / cell + columns / 2)];
  }

  function changed() {
    draw();
    element.dispatchEvent(new Event("input", { bubbles: true }));
  }

  function flip() {
    ink = isOn() ? off : on;
    units[row * columns + column] = ink;
    changed();
  }

  element.addEventListener("pointerdown", (event) => {
    if (event.button !== 0 || !moveTo(...cellAt(event))) return;
    element.setPointerCapture(event.pointerId);
    flip();
  });
  element.addEventListener("pointermove", (event) => {
    if (!element.hasPointerCapture(event.pointerId)) return;
    // A quick stroke skips cells between two events.
    const [fromRow, fromColumn, [toRow, toColumn]] = [row, column, cellAt(event)];
    const length = Math.max(Math.abs(toRow - fromRow), Math.abs(toColumn - fromColumn));
    for (let step = 1; step <= length; step++) {
      const along = (/** @type {number} */ from, /** @type {number} */ to) =>
        Math.round(from + ((to - from) * step) / length);
      if (moveTo(along(fromRow, toRow), along(fromColumn, toColumn))) units[row * columns + column] = ink;
    }
    if (length > 0) changed();
  });
  element.addEventListener("keydown", (event) => {
    const move = MOVES[event.key];
    if (move) moveTo(row + move[0], column + move[1]);
    else if (event.key === " " || event.key === "Enter") flip();
    else return;
    event.preventDefault();
    spoken.textContent = `Row ${row + 1}, column ${column + 1}: ${isOn() ? "on" : "off"}`;
  });

  draw();
  return {
    element,
    get: () => toValue(layer, [...units]),
    set(value) {
      units = toUnits(layer, value);
      draw();
    },
  };
}
