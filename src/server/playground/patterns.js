// Patterns as flat lists of units: reading and writing the API's notations, and damaging them.

import { KINDS, takes } from "./choices.js";

/** @import {Layer, Units} from "./types.js" */

/** @param {{kind: string}} layer */
export function isPattern(layer) {
  return ["two_values", "levels"].includes(takes(layer));
}

/**
 * The values of a unit that is off and of one that is on.
 * @param {Layer} layer
 * @returns {[number, number]}
 */
export function levels(layer) {
  return layer.range ?? KINDS[layer.kind].range;
}

/**
 * A layer without rows and columns is laid out as nearly square.
 * @param {Layer} layer
 */
export function gridOf(layer) {
  const columns = layer.shape?.[1] ?? Math.ceil(Math.sqrt(layer.size));
  return { columns, rows: Math.ceil(layer.size / columns) };
}

/**
 * Reads any notation. No value gives a blank pattern.
 * @param {Layer} layer
 * @param {unknown} value
 * @returns {Units}
 */
export function toUnits(layer, value) {
  const [off, on] = levels(layer);
  if (!Array.isArray(value)) {
    const active = new Set(/** @type {{on: number[]} | undefined} */ (value)?.on);
    return Array.from({ length: layer.size }, (_, unit) => (active.has(unit) ? on : off));
  }
  return value
    .flatMap((row) => (typeof row === "string" ? [...row] : row))
    .map((unit) => {
      if (typeof unit === "number") return unit;
      if (unit === null || unit === "?") return null;
      return [true, "#", "X", "1"].includes(unit) ? on : off;
    });
}

/**
 * Rows of text where the layer allows, since they read best in a curl command.
 * @param {Layer} layer
 * @param {Units} units
 */
export function toValue(layer, units) {
  if (takes(layer) === "levels" || layer.shape?.length !== 2) return units;
  const { rows, columns } = gridOf(layer);
  const text = units.map((unit) => (unit === null ? "?" : unit > 0 ? "#" : ".")).join("");
  return Array.from({ length: rows }, (_, row) => text.slice(row * columns, (row + 1) * columns));
}

/**
 * The numbers below `count`, in an order that the seed fixes.
 * @param {number} count
 * @param {number} seed
 */
function shuffled(count, seed) {
  const rank = (/** @type {number} */ index) => {
    // MurmurHash3's finaliser.
    let hash = index + Math.imul(seed, 0x9e3779b9);
    hash = Math.imul(hash ^ (hash >>> 16), 0x85ebca6b);
    hash = Math.imul(hash ^ (hash >>> 13), 0xc2b2ae35);
    return hash ^ (hash >>> 16);
  };
  return Array.from({ length: count }, (_, index) => index).sort((a, b) => rank(a) - rank(b));
}

/**
 * Whether a point is hidden, given how far down and across it is.
 * @type {Record<string, (down: number, across: number) => boolean>}
 */
const BLANKS = {
  nothing: () => false,
  top: (down) => down < 0.3,
  bottom: (down) => down > 0.7,
  left: (_, across) => across < 0.3,
  right: (_, across) => across > 0.7,
  centre: (down, across) => Math.abs(down - 0.5) < 0.25 && Math.abs(across - 0.5) < 0.25,
};

export const BLANK_PARTS = Object.keys(BLANKS);

/**
 * Flips some units and hides a part. With one seed, more flips only add to the earlier ones.
 * @param {Layer} layer
 * @param {Units} units
 * @param {{flips: number, seed: number, blank: string}} damage
 * @returns {Units}
 */
export function damaged(layer, units, { flips, seed, blank }) {
  const [off, on] = levels(layer);
  const { rows, columns } = gridOf(layer);
  const flipped = new Set(shuffled(units.length, seed).slice(0, flips));
  return units.map((unit, index) => {
    const isHidden = BLANKS[blank]((Math.floor(index / columns) + 0.5) / rows, ((index % columns) + 0.5) / columns);
    if (unit === null || isHidden) return null;
    return flipped.has(index) ? off + on - unit : unit;
  });
}
