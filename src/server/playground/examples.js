// Ready-made memories.

import { memoryPath, Problem, request } from "./api.js";
import { CAPITALS, letterPair } from "./letters.js";

/** @import {Info, Layer, Sides} from "./types.js" */

/**
 * @typedef {object} Opening What to show first.
 * @property {string} [tab]
 * @property {unknown} [cue] An x to recall.
 * @property {number} [noise] The percentage of it to flip.
 */

/**
 * @typedef {object} Example
 * @property {string} name
 * @property {object} settings
 * @property {(Sides & {id: string, payload?: unknown})[]} pairs
 * @property {() => Opening} opening
 */

/**
 * @param {number} side
 * @returns {Layer}
 */
export function square(side) {
  return { kind: "bipolar", size: side * side, shape: [side, side] };
}

// At 7×7, P and R are four units apart, so a little noise turns one into the other.
const LARGE = { x: square(21) };
const MEDIUM = { x: square(14) };
const SMALL = { x: square(7), y: square(7) };

/** @type {Example} */
export const ALPHABET = {
  name: "alphabet",
  settings: { model: "bhm", ...LARGE },
  pairs: CAPITALS.map((letter) => letterPair(LARGE, letter)),
  opening: () => ({ cue: letterPair(LARGE, "R").x, noise: 12 }),
};

/** @type {(Example & {title: string, about: string})[]} */
export const EXAMPLES = [
  {
    title: "Watch it forget",
    about: "A half-life of three trials. Teach letter after letter, and the old ones fade away.",
    name: "short-term",
    settings: { model: "bhm", ...SMALL, half_life: 3 },
    pairs: CAPITALS.slice(0, 8).map((letter) => letterPair(SMALL, letter)),
    opening: () => ({ tab: "teach" }),
  },
  {
    title: "Roll downhill",
    about: "A Hopfield network lowers its energy at each step, until it rests on a stored pattern.",
    name: "hopfield",
    settings: { model: "hopfield", ...MEDIUM, rule: "storkey" },
    pairs: [..."AHSTXZ"].map((letter) => letterPair(MEDIUM, letter)),
    opening: () => ({ cue: letterPair(MEDIUM, "S").x, noise: 36 }),
  },
  {
    title: "Forgive a typo",
    about: "Countries and their capitals, as text. It finds a misspelt one, and admits what it does not know.",
    name: "capitals",
    settings: { model: "bhm", x: { kind: "text" }, y: { kind: "text" }, half_life: 20 },
    pairs: [
      ["Australia", "Canberra"],
      ["Austria", "Vienna"],
      ["Iceland", "Reykjavík"],
      ["Ireland", "Dublin"],
      ["New Zealand", "Wellington"],
      ["Slovakia", "Bratislava"],
      ["Slovenia", "Ljubljana"],
    ].map(([x, y]) => ({ id: x, x, y })),
    opening: () => ({ cue: "austrailia" }),
  },
  {
    title: "Fill in a record",
    about: "Give any of a record’s slots and get the rest. Of several that fit, the most recent wins.",
    name: "planets",
    settings: { model: "bhm", x: { kind: "record" }, half_life: 20 },
    pairs: [
      { planet: "Venus", kind: "rocky", rings: false },
      { planet: "Mars", kind: "rocky", rings: false },
      { planet: "Jupiter", kind: "gas giant", rings: true },
      { planet: "Saturn", kind: "gas giant", rings: true },
      { planet: "Neptune", kind: "ice giant", rings: true },
    ].map((x) => ({ id: x.planet, x })),
    opening: () => ({ cue: { planet: undefined, kind: "gas giant", rings: true } }),
  },
];

/**
 * Makes the example, or finds it as it was made. A memory that has been used since is left alone.
 * @param {Example} example
 * @returns {Promise<string>} Its name.
 */
export async function setUp({ name, settings, pairs }) {
  for (let copy = 1; ; copy++) {
    const candidate = copy === 1 ? name : `${name}-${copy}`;
    const path = memoryPath(candidate);
    /** @type {Info | undefined} */
    const info = await request("PUT", path, settings).catch((error) => {
      if (!(error instanceof Problem && error.code === "memory_exists")) throw error;
    });
    if (info?.revision === 0) await request("POST", `${path}/train`, { pairs });
    if (info?.revision === 0 || (info?.revision === 1 && info.items === pairs.length)) return candidate;
  }
}
