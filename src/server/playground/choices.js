// The server's own table of models and kinds of layer.

/**
 * @typedef {object} Model
 * @property {string} model
 * @property {string} title
 * @property {string} summary
 * @property {string[] | null} kinds Null if it takes all.
 * @property {boolean} takes_y
 * @property {string[]} rules
 * @property {string[]} dynamics
 * @property {[string, string][]} numbers Each numeric setting, with its default.
 * @property {boolean} learns_by_trials
 * @property {boolean} has_weights
 * @property {boolean} mends_cue
 */

/**
 * @typedef {object} Kind
 * @property {string} kind
 * @property {string} title
 * @property {"two_values" | "levels" | "vector" | "text" | "slots"} takes
 * @property {number | null} default_size
 * @property {[number, number]} range
 */

/** @type {{models: Model[], kinds: Kind[]}} */
const { models, kinds } = await (await fetch(new URL("choices.json", import.meta.url))).json();

export const MODELS = Object.fromEntries(models.map((about) => [about.model, about]));
export const KINDS = Object.fromEntries(kinds.map((about) => [about.kind, about]));

/** @param {{kind: string}} layer */
export function takes(layer) {
  return KINDS[layer.kind].takes;
}
