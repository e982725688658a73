// The Weights tab: each matrix as a heat map.

import { request } from "./api.js";
import { MODELS } from "./choices.js";
import { box, counted, fill, html, note, rounded } from "./dom.js";
import { following } from "./forms.js";

/** @import {Memory} from "./memory.js" */
/** @import {Panel} from "./types.js" */

/** About 10 MB of JSON for each matrix, which parses in a fraction of a second. */
const MOST_WEIGHTS = 1 << 20;
/** These match the `.ramp` of the style sheet. Size is opacity, so they suit both themes. */
const [NEGATIVE, POSITIVE] = [
  [59, 130, 246],
  [240, 101, 40],
];
const SAMPLES = 20_000;

/**
 * The size that gets the full colour. The largest would let a few weights wash out the rest.
 * @param {number[][]} matrix
 */
function fullScale(matrix) {
  const columns = matrix[0].length;
  const count = matrix.length * columns;
  const sizes = Float64Array.from({ length: Math.min(count, SAMPLES) }, (_, sample) => {
    // A prime stride visits every column.
    const index = (sample * 1_000_003) % count;
    return Math.abs(matrix[Math.floor(index / columns)][index % columns]);
  });
  const nonZero = sizes.filter((size) => size > 0).sort();
  return nonZero[Math.floor(nonZero.length * 0.98)] ?? 1;
}

/**
 * @param {string} title
 * @param {number[][]} matrix
 */
function heatMap(title, matrix) {
  const [height, width, scale] = [matrix.length, matrix[0].length, fullScale(matrix)];
  const image = new ImageData(width, height);
  const pixels = image.data;
  let at = 0;
  for (const row of matrix) {
    for (const weight of row) {
      const colour = weight < 0 ? NEGATIVE : POSITIVE;
      pixels[at++] = colour[0];
      pixels[at++] = colour[1];
      pixels[at++] = colour[2];
      pixels[at++] = (255 * Math.abs(weight)) / scale;
    }
  }
  const canvas = html("canvas", { width, height, role: "img", "aria-label": `Heat map of ${title}` });
  canvas.getContext("2d")?.putImageData(image, 0, 0);

  const size = `${counted(height, "row")} by ${counted(width, "column")}`;
  const reading = note(size);
  canvas.addEventListener("pointermove", ({ offsetX, offsetY }) => {
    const row = Math.floor((offsetY / canvas.clientHeight) * height);
    const column = Math.floor((offsetX / canvas.clientWidth) * width);
    const weight = matrix[row]?.[column];
    if (weight !== undefined) reading.textContent = `From unit ${column} to unit ${row}: ${rounded(weight)}`;
  });
  canvas.addEventListener("pointerleave", () => fill(reading, size));
  const end = scale.toLocaleString("en", { maximumSignificantDigits: 2 });
  const key = box("scale", `≤ −${end}`, box("ramp"), `≥ ${end}`);
  return html("figure", { class: "heat" }, html("figcaption", {}, title), canvas, key, reading);
}

/**
 * @param {Memory} memory
 * @returns {Panel}
 */
export function weightsPanel(memory) {
  const { model, x, y, features } = memory.info;
  const count = features ? features * Math.max(x.size, (y ?? x).size) : x.size * (y ?? x).size;
  if (!MODELS[model].has_weights) {
    return { element: box("empty", note(`A ${model} memory has no weights: it recalls straight from its items.`)) };
  }
  if (count > MOST_WEIGHTS) {
    const advice = `A matrix of ${counted(count, "weight")} is too large to draw here. A snapshot holds them all:`;
    return { element: box("empty", note(advice), html("code", {}, `GET /v1/memories${memory.path}/snapshot`)) };
  }
  const maps = box("maps");
  const about = "Every pair is spread over all of these weights. Orange ones excite, and blue ones inhibit.";
  const element = box("stack", note(about), maps);
  const update = following(element, async () => {
    /** @type {{w: number[][], v?: number[][]}} */
    const { w, v } = await request("GET", `${memory.path}/weights`);
    fill(maps, heatMap(y ? "W, from x to y" : "W, from x to x", w), y && v && heatMap("V, from y to x", v));
  });
  return { element, update };
}
