// The parts of the API that the page reads. /openapi.json describes them in full.

/** @typedef {"x" | "y"} Side */

/**
 * @typedef {object} Layer
 * @property {string} kind
 * @property {number} size
 * @property {number[]} [shape]
 * @property {[number, number]} [range]
 */

/**
 * @typedef {object} Info
 * @property {string} name
 * @property {string} model
 * @property {Layer} x
 * @property {Layer} [y]
 * @property {number} revision
 * @property {number} items
 * @property {number} beta
 * @property {number} [half_life]
 * @property {string} [rule]
 * @property {number} [features]
 */

/** @typedef {{x?: unknown, y?: unknown}} Sides */
/** @typedef {Sides & {id: string, payload: unknown, retention: number}} Item */
/** @typedef {Item & {similarity: number, strength: number, accepted?: boolean}} Match */
/** @typedef {Sides & {energy?: number}} State */

/**
 * @typedef {object} Answer
 * @property {Match | null} match
 * @property {Match[]} [candidates]
 * @property {number} [steps]
 * @property {"stable" | "cycle" | "limit"} [stopped]
 * @property {{kind: "stored" | "inverse" | "spurious", id?: string}} [attractor]
 * @property {State[]} [trace]
 */

/** @typedef {State & Answer} Recalled */
/** @typedef {{pairs: {id: string, learned: boolean, replaced: string[]}[], lost: string[], advice?: string}} Trained */
/** @typedef {{revision: number, items: number, lost?: string[]}} Written */

/** @typedef {(number | null)[]} Units A pattern in its layer's own values, row by row. `null` is unknown. */

/**
 * @typedef {object} Editor The control for one side of a pair.
 * @property {HTMLElement} element
 * @property {() => unknown} get The value as the API takes it.
 * @property {(value: unknown) => void} set Takes a value of the API, or `undefined` to clear.
 */

/**
 * @typedef {object} Panel One tab of a memory.
 * @property {HTMLElement} element
 * @property {() => void} [update] Called when it is shown, and when the memory changes while it is.
 */

export {};
