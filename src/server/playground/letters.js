// The built-in alphabet, scaled to a memory's grids.

import { gridOf, isPattern, levels, toValue } from "./patterns.js";

/** @import {Layer} from "./types.js" */

/** @type {Record<string, string[]>} */
const GLYPHS = await (await fetch(new URL("letters.json", import.meta.url))).json();
const GLYPH_SIDE = 7;

export const CAPITALS = [..."ABCDEFGHIJKLMNOPQRSTUVWXYZ"];

/** @param {Layer} layer */
export function fitsLetters(layer) {
  const { rows, columns } = gridOf(layer);
  return isPattern(layer) && Math.min(rows, columns) >= GLYPH_SIDE;
}

/**
 * @param {Layer} layer
 * @param {string} letter
 */
export function letterUnits(layer, letter) {
  const { rows, columns } = gridOf(layer);
  const [off, on] = levels(layer);
  const scaled = (/** @type {number} */ at, /** @type {number} */ length) =>
    Math.floor(((at + 0.5) * GLYPH_SIDE) / length);
  return Array.from({ length: layer.size }, (_, unit) =>
    GLYPHS[letter][scaled(Math.floor(unit / columns), rows)][scaled(unit % columns, columns)] === "#" ? on : off,
  );
}

/**
 * A capital, with its small letter if there is a y layer.
 * @param {{x: Layer, y?: Layer}} layers
 * @param {string} capital
 */
export function letterPair({ x, y }, capital) {
  return {
    id: capital,
    x: toValue(x, letterUnits(x, capital)),
    y: y && toValue(y, letterUnits(y, capital.toLowerCase())),
  };
}
