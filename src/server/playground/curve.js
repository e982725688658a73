// The Noise curve tab: accuracy against the number of flipped units.

import { request } from "./api.js";
import { lineChart } from "./chart.js";
import { box, fill, note } from "./dom.js";
import { field, numberIn, slider, textInput } from "./fields.js";
import { following, form, submitButton } from "./forms.js";
import { isPattern } from "./patterns.js";

/** @import {Memory} from "./memory.js" */
/** @import {Panel} from "./types.js" */

/** Beyond this a curve takes seconds, so it has fewer cues and waits to be asked for. */
const MOST_QUICK_WORK = 1 << 20;

/**
 * @param {Memory} memory
 * @returns {Panel}
 */
export function curvePanel(memory) {
  const { x, y, items } = memory.info;
  if (!isPattern(x)) {
    return {
      element: box("empty", note(`The curve flips units of x, and a layer of kind ${x.kind} has none to flip.`)),
    };
  }
  const isQuick = x.size * ((y ?? x).size + items) <= MOST_QUICK_WORK;
  const repeats = textInput("200", isQuick ? "100" : "10");
  const lesion = slider("Units silenced", 90, (percent) => `${percent}%`);
  const plot = box("plot");
  const say = (/** @type {string} */ text) => void fill(plot, box("empty", note(text)));

  async function measure() {
    if (memory.info.items === 0) return say("This memory is empty. Teach it something first.");
    const body = { repeats: numberIn(repeats.value), lesion: lesion.input.valueAsNumber / 100 || undefined };
    /** @type {{points: {flips: number, exact: number, matched: number}[]}} */
    const { points } = await request("POST", `${memory.path}/evaluate`, body);
    const chart = lineChart({
      label: "Accuracy against noise",
      across: `units flipped, of ${x.size}`,
      positions: points.map((point) => point.flips),
      lines: [
        { name: "The network restored it exactly", values: points.map((point) => point.exact) },
        { name: "The cue was still similar enough to match", values: points.map((point) => point.matched) },
      ],
      ticks: [0, 0.25, 0.5, 0.75, 1],
      format: (share) => `${Math.round(100 * share)}%`,
    });
    fill(plot, chart);
  }

  const element = form(
    () => run(),
    note("How often the recent items come back from ever noisier copies of their x."),
    plot,
    box("damage", lesion.element, field("Cues a point", repeats, "/repeats"), submitButton("Measure")),
    box("outcome"),
  );
  const run = following(element, measure);
  if (!isQuick) return { element, update: () => say("This memory is large. Press Measure, and allow it a moment.") };
  say("Measuring…");
  lesion.input.addEventListener("change", run);
  return { element, update: run };
}
