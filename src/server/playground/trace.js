// What was recalled, and a player that steps through how the network got there.

import { lineChart } from "./chart.js";
import { MODELS } from "./choices.js";
import { box, button, fill, rounded } from "./dom.js";
import { field, slider } from "./fields.js";
import { drawGrid } from "./grid.js";
import { isPattern, toUnits } from "./patterns.js";
import { asWords, usersText } from "./values.js";

/** @import {Info, Recalled, Side, State, Units} from "./types.js" */
/** @typedef {{side: Side, cue: unknown, original?: Units, reply: Recalled}} Run */

const FRAME_MILLISECONDS = 700;
const LONGEST_PLAY_MILLISECONDS = 3000;

/**
 * The cue, then each step. The last is the reply's own state, which is rounded.
 * @param {Run} run
 * @returns {State[]}
 */
function framesOf({ side, cue, reply }) {
  return reply.trace ? [{ [side]: cue }, ...reply.trace.slice(0, -1), reply] : [reply];
}

/**
 * @param {State[]} frames
 * @param {number} step
 */
function energyChart(frames, step) {
  const values = frames.slice(1).flatMap((frame) => frame.energy ?? []);
  if (new Set(values).size < 2) return undefined;
  return lineChart({
    label: "Energy at each step",
    across: "step",
    positions: values.map((_, index) => index + 1),
    lines: [{ name: "energy", values }],
    ticks: [Math.min(...values), Math.max(...values)],
    marked: step - 1,
  });
}

/** @param {Info} info */
export function tracePlayer(info) {
  /** @type {Run | undefined} */
  let run;
  /** @type {State[]} */
  let frames = [];
  let timer = 0;

  const views = /** @type {const} */ (["x", "y"]).flatMap((side) => {
    const layer = info[side];
    if (!layer) return [];
    const content = box(isPattern(layer) ? "picture" : "recalled");
    content.role = isPattern(layer) ? "img" : "group";
    const stage = field(`Recalled ${side}`, content);
    stage.classList.add("result");
    return [{ side, layer, content, stage }];
  });
  const steps = slider("Step", 0, (step) => {
    const energy = frames[step]?.energy;
    const position = step === 0 ? "the cue" : `${step} of ${frames.length - 1}`;
    return energy === undefined ? position : `${position}, energy ${rounded(energy)}`;
  });
  const chart = box("energy");
  const element = box("trace", box("player", steps.element, button("Replay", play)), chart);

  /** @param {number} step */
  function showStep(step) {
    steps.set(step);
    for (const { side, layer, content } of views) {
      if (isPattern(layer)) {
        const original = side === run?.side ? run.original : undefined;
        fill(content, drawGrid(layer, toUnits(layer, frames[step]?.[side]), { original }));
      } else {
        // An encoded layer has no state to show, so its value is the match's.
        const value = run?.reply.match?.[side];
        fill(content, value !== undefined && usersText(asWords(layer, value, "\n")));
      }
    }
    fill(chart, energyChart(frames, step));
  }

  function play(step = 0) {
    clearTimeout(timer);
    showStep(step);
    const pause = Math.min(FRAME_MILLISECONDS, LONGEST_PLAY_MILLISECONDS / frames.length);
    if (step < frames.length - 1) timer = setTimeout(play, pause, step + 1);
  }

  steps.input.addEventListener("input", (event) => {
    // Looking at another step is no reason to recall again.
    event.stopPropagation();
    clearTimeout(timer);
    showStep(steps.input.valueAsNumber);
  });

  /**
   * @param {Run | undefined} latest
   * @param {boolean} animate
   */
  function show(latest, animate) {
    run = latest;
    frames = run ? framesOf(run) : [];
    const last = Math.max(0, frames.length - 1);
    steps.input.max = String(last);
    element.hidden = last === 0;
    play(animate && !matchMedia("(prefers-reduced-motion: reduce)").matches ? 0 : last);
  }

  show(undefined, false);
  return {
    element,
    show,
    clear: () => show(undefined, false),
    /**
     * The cued side comes first, unless the network only passes from it to the other side.
     * @param {Side} cued
     */
    stages(cued) {
      const isMended = !info.y || (isPattern(info[cued] ?? info.x) && MODELS[info.model].mends_cue);
      const shown = views.filter(({ side }) => side !== cued || isMended);
      const stages = (cued === "x" ? shown : shown.reverse()).map(({ stage }) => stage);
      for (const stage of stages) stage.classList.toggle("leads", stage === stages[0]);
      return stages;
    },
  };
}
