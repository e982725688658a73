// The Teach tab.

import { Problem } from "./api.js";
import { MODELS, takes } from "./choices.js";
import { box, button, fill, html, note } from "./dom.js";
import { editorFor } from "./editors.js";
import { field, moreOptions, numberIn, textInput } from "./fields.js";
import { attempt, form, submitButton } from "./forms.js";
import { parseOrText } from "./json.js";
import { CAPITALS, fitsLetters, letterPair } from "./letters.js";
import { isPattern } from "./patterns.js";
import { idList, lostNote, usersText } from "./values.js";

/** @import {Memory} from "./memory.js" */
/** @import {Item, Panel, Sides, Trained} from "./types.js" */

/** @param {Trained} reply */
function report({ pairs: [{ id, learned, replaced }], lost, advice }) {
  const others = replaced.filter((other) => other !== id);
  return box(
    learned && lost.length === 0 ? "verdict good" : "verdict mixed",
    html("strong", {}, learned ? "Learned " : "Stored, but cannot recall ", usersText(id)),
    others.length > 0 && note("It replaces ", idList(others), ", which had the same x."),
    lost.length > 0 && lostNote(lost),
    advice && note(`To do better, ${advice}.`),
  );
}

/**
 * @param {string} text
 * @param {string} pointer
 */
function payloadIn(text, pointer) {
  if (text === "") return undefined;
  const payload = parseOrText(text);
  if (payload === text && /^[[{]/.test(text))
    throw new Problem("this starts like JSON, but is not valid JSON", pointer);
  return payload;
}

/**
 * @param {Memory} memory
 * @param {Item | undefined} newest
 * @param {(pair: Sides) => void} onTaught
 * @returns {Panel}
 */
export function teachPanel(memory, newest, onTaught) {
  const { x, y, model, beta: usualBeta } = memory.info;
  const sides = /** @type {const} */ (["x", "y"]).flatMap((side) => {
    const layer = memory.info[side];
    if (!layer) return [];
    const editor = editorFor(layer, `/pairs/0/${side}`);
    if (takes(layer) === "slots" && newest) editor.set(newest[side]);
    return [
      {
        side,
        editor,
        stage: field(isPattern(layer) ? `Draw ${side}` : `Value of ${side}`, editor.element, `/pairs/0/${side}`),
      },
    ];
  });
  sides[1]?.stage.classList.add("leads");
  const [id, payload] = [textInput("generated if empty"), textInput("any text or JSON")];
  const [beta, epochs] = [textInput(String(Number(usualBeta.toFixed(4)))), textInput("until learned")];
  const outcome = box("outcome");
  outcome.role = "status";
  let nextLetter = (CAPITALS.indexOf(newest?.id ?? "") + 1) % CAPITALS.length;

  function clear() {
    for (const { editor } of sides) editor.set(undefined);
    id.value = payload.value = "";
  }

  /** @param {Sides & {id?: string, payload?: unknown}} pair */
  async function teach(pair) {
    fill(outcome);
    const body = { pairs: [pair], beta: numberIn(beta.value), epochs: numberIn(epochs.value) };
    fill(outcome, report(await memory.write("POST", "/train", body)));
    onTaught(pair);
  }

  async function teachDrawn() {
    await teach({
      id: id.value.trim() || undefined,
      ...Object.fromEntries(sides.map(({ side, editor }) => [side, editor.get()])),
      payload: payloadIn(payload.value.trim(), "/pairs/0/payload"),
    });
    // Left in place, the id would make the next pair replace this one.
    clear();
  }

  async function teachLetter() {
    const pair = letterPair(memory.info, CAPITALS[nextLetter]);
    await teach(pair);
    for (const { side, editor } of sides) editor.set(pair[side]);
    nextLetter = (nextLetter + 1) % CAPITALS.length;
    letterButton.textContent = letterLabel();
  }

  const letterLabel = () => `Teach the letter ${CAPITALS[nextLetter]}`;
  const letterButton = button(letterLabel(), () => attempt(element, teachLetter));
  const element = form(
    () => attempt(element, teachDrawn),
    box(
      "lead",
      note(usualBeta < 1 ? "Each pair that you teach fades the ones before it." : "Teaching adds to what is there."),
      fitsLetters(x) && (!y || fitsLetters(y)) && letterButton,
    ),
    box(isPattern(x) ? "flow pair" : "flow wordy", ...sides.map(({ stage }) => stage)),
    box("fields", field("Id", id, "/pairs/0/id"), field("Payload", payload, "/pairs/0/payload")),
    box("actions", submitButton("Teach"), button("Clear", clear)),
    outcome,
    moreOptions(
      "Options",
      field("β of this trial", beta, "/beta", "Fades what was stored before, not this pair."),
      MODELS[model].learns_by_trials &&
        field("Epochs", epochs, "/epochs", "A fixed number of presentations, each a trial."),
    ),
  );
  clear();
  return { element };
}
