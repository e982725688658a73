// The Recall tab. It asks again whenever the cue or an option changes.

import { candidateTable, verdict } from "./answer.js";
import { request } from "./api.js";
import { MODELS } from "./choices.js";
import { cueFor } from "./cue.js";
import { box, fill, note } from "./dom.js";
import { checkbox, field, moreOptions, numberIn, segmented, selectOf, textInput } from "./fields.js";
import { following, form, submitButton } from "./forms.js";
import { isPattern } from "./patterns.js";
import { tracePlayer } from "./trace.js";

/** @import {Memory} from "./memory.js" */
/** @import {Recalled, Sides} from "./types.js" */

/** A trace holds every unit at every step. */
const MOST_TRACED_UNITS = 2048;
const CANDIDATES = 5;

/** @param {Memory} memory */
function recallOptions({ info, units }) {
  const hasState = [info.x, info.y].some((layer) => layer && isPattern(layer));
  const choices = MODELS[info.model].dynamics;
  const dynamics = hasState && choices.length > 0 ? selectOf(choices) : undefined;
  const [threshold, steps] = [textInput("default"), textInput("default")];
  const clamp = checkbox("Hold known units", false);
  const trace = checkbox("Trace the steps", hasState && units <= MOST_TRACED_UNITS);
  return {
    element: moreOptions(
      "Options",
      field("Least similarity", threshold, "/threshold"),
      dynamics && field("Dynamics", dynamics, "/dynamics"),
      hasState && field("Most steps", steps, "/max_steps"),
      hasState && box("checks", clamp.element, trace.element),
    ),
    get: () => ({
      top_k: CANDIDATES,
      trace: trace.input.checked || undefined,
      clamp: clamp.input.checked || undefined,
      dynamics: dynamics?.selectedIndex ? dynamics.value : undefined,
      threshold: numberIn(threshold.value),
      max_steps: numberIn(steps.value),
    }),
  };
}

/** @param {unknown} value */
function isBlank(value) {
  return typeof value === "string" ? value.trim() === "" : Object.keys(Object(value)).length === 0;
}

/**
 * @param {Memory} memory
 * @param {Sides | undefined} first The pair to begin with.
 * @param {number} noise
 */
export function recallPanel(memory, first, noise) {
  const { x, y } = memory.info;
  const cues = { x: cueFor(x, "x", noise), y: y && cueFor(y, "y", noise) };
  const direction = segmented("Direction", { x: "x → y", y: "y → x" });
  const side = () => (direction.value() === "y" ? "y" : "x");
  const cue = () => cues[side()] ?? cues.x;
  const options = recallOptions(memory);
  const player = tracePlayer(memory.info);
  const [flow, controls, outcome, ranking] = [box("flow"), box("controls"), box("outcome"), box("ranking")];
  outcome.role = "status";
  let shouldPlay = true;

  function arrange() {
    fill(flow, ...cue().stages, ...player.stages(side()));
    flow.classList.toggle("wordy", !isPattern(memory.info[side()] ?? x));
    fill(controls, cue().controls);
  }

  /** @param {string} [reason] */
  function showNothing(reason) {
    player.clear();
    fill(outcome, reason && note(reason));
    fill(ranking);
  }

  async function recall() {
    const cued = side();
    const play = shouldPlay;
    shouldPlay = false;
    try {
      const { value, original } = cue().read();
      if (memory.info.items === 0) return showNothing("This memory is empty. Teach it something first.");
      if (isBlank(value)) return showNothing("Give a cue, or pick one of the items.");
      /** @type {Recalled} */
      const reply = await request("POST", `${memory.path}/recall`, { [cued]: value, ...options.get() });
      player.show({ side: cued, cue: value, original, reply }, play);
      fill(outcome, verdict(reply));
      fill(ranking, candidateTable(memory.info, reply));
    } catch (error) {
      // The last answer would pass for this cue's.
      showNothing();
      throw error;
    }
  }

  function recallAndPlay() {
    shouldPlay = true;
    update();
  }

  const lead = box(
    "lead",
    note(isPattern(x) ? "Draw on the first grid, or pick one of the items." : "Type a cue, or pick one of the items."),
  );
  lead.append(box("actions", y && direction.element, submitButton("Recall")));
  const element = form(recallAndPlay, lead, flow, controls, outcome, player.element, ranking, options.element);
  const update = following(element, recall);
  direction.element.addEventListener("input", arrange);
  element.addEventListener("input", update);

  /** @param {Sides} pair */
  function load(pair) {
    cues.x.set(pair.x);
    cues.y?.set(pair.y);
    shouldPlay = true;
  }
  if (first) load(first);
  arrange();
  return { element, update, load };
}
