// Draws a pattern. It is one path for each shade, so 16,384 units cost a few elements.

import { fill, svg } from "./dom.js";
import { gridOf, levels } from "./patterns.js";

/** @import {Layer, Units} from "./types.js" */

const SHADES = 16;
/** Beyond this, gaps between the cells would blur the picture. */
const MOST_SPACED_CELLS = 32;

/**
 * @param {Layer} layer
 * @param {Units} units
 * @param {{label?: string, original?: Units, small?: boolean}} [options] Units that differ from `original` are marked.
 */
export function drawGrid(layer, units, { label, original, small = false } = {}) {
  const { rows, columns } = gridOf(layer);
  const [off, on] = levels(layer);
  const gap = small || Math.max(rows, columns) > MOST_SPACED_CELLS ? 0 : 1;
  const side = 20 - 2 * gap;
  const shadeOf = (/** @type {number} */ unit) =>
    Math.round(Math.min(1, Math.max(0, (unit - off) / (on - off))) * SHADES) / SHADES;

  /** @type {Map<string, string>} */
  const outlines = new Map();
  const add = (/** @type {string} */ style, /** @type {number} */ index) => {
    const cell = `M${(index % columns) * 20 + gap} ${Math.floor(index / columns) * 20 + gap}h${side}v${side}h-${side}z`;
    outlines.set(style, (outlines.get(style) ?? "") + cell);
  };
  units.forEach((unit, index) => {
    add(unit === null ? "unknown" : "off", index);
    if (unit === null) return;
    const [shade, before] = [shadeOf(unit), original?.[index] ?? unit];
    if (Math.abs(shade - shadeOf(before)) > 0.5) add(shade > 0.5 ? "gained" : "lost", index);
    else if (shade > 0) add(`on ${shade}`, index);
  });
  const paths = [...outlines].map(([style, d]) => {
    const [name, opacity] = style.split(" ");
    return svg("path", { class: name, opacity, d });
  });
  const picture = svg("svg", {
    class: small ? "grid small" : "grid",
    viewBox: `0 0 ${columns * 20} ${rows * 20}`,
    "shape-rendering": gap === 0 && "crispEdges",
    role: label && "img",
    "aria-label": label,
    "aria-hidden": !label && "true",
  });
  // The background goes under everything else.
  return fill(picture, ...paths.sort((a, b) => Number(b.matches(".off")) - Number(a.matches(".off"))));
}
