// The view of one memory: its tabs, its items and the requests made.

import { request } from "./api.js";
import { requestLog } from "./curl.js";
import { curvePanel } from "./curve.js";
import { box, button, counted, fill, html, rounded, uniqueId } from "./dom.js";
import { confirmThen } from "./forms.js";
import { itemList } from "./items.js";
import { recallPanel } from "./recall.js";
import { teachPanel } from "./teach.js";
import { weightsPanel } from "./weights.js";

/** @import {Memory} from "./memory.js" */
/** @import {Info, Layer, Panel} from "./types.js" */

/** @param {Info} info */
function facts({ model, rule, features, x, y, beta, half_life }) {
  const describe = (/** @type {Layer} */ { kind, shape, size }) => `${kind} ${shape?.join("×") ?? size}`;
  const halfLife = half_life ?? Math.log(0.5) / Math.log(beta);
  return [
    rule && rule !== "bidirectional" ? `${model}, ${rule}` : model,
    ...(features ? [`${features} features`] : []),
    y ? `${describe(x)} ⇄ ${describe(y)}` : describe(x),
    beta === 1 ? "never fades" : `half-life ${rounded(halfLife)}`,
  ].map((fact) => html("span", { class: "tag" }, fact));
}

/** @param {Record<string, {title: string, panel: Panel}>} tabs */
function tabbed(tabs) {
  const names = Object.keys(tabs);
  let current = names[0];
  const body = html("div", { role: "tabpanel", id: uniqueId() });
  const buttons = names.map((name) =>
    button(tabs[name].title, () => show(name), { role: "tab", id: uniqueId(), "aria-controls": body.id }),
  );
  const list = html("div", { class: "tabs", role: "tablist" }, ...buttons);
  list.addEventListener("keydown", (event) => {
    const step = { ArrowLeft: names.length - 1, ArrowRight: 1 }[event.key];
    if (step === undefined) return;
    const next = (names.indexOf(current) + step) % names.length;
    show(names[next]);
    buttons[next].focus();
  });
  const update = () => tabs[current].panel.update?.();

  /** @param {string} name */
  function show(name) {
    current = name;
    buttons.forEach((tab, index) => {
      tab.ariaSelected = String(names[index] === name);
      tab.tabIndex = names[index] === name ? 0 : -1;
    });
    body.setAttribute("aria-labelledby", buttons[names.indexOf(name)].id);
    fill(body, tabs[name].panel.element);
    update();
  }
  return { element: html("section", { class: "card bench" }, list, body), show, update };
}

/** @param {Memory} memory */
function eraseButtons(memory) {
  const { name } = memory.info;
  const loss = () => `Its ${counted(memory.info.items, "item")} and its weights will be gone for good.`;
  const reset = () =>
    confirmThen({ question: `Empty ${name}?`, detail: loss(), verb: "Empty" }, () => memory.write("POST", "/reset"));
  const remove = () =>
    confirmThen({ question: `Delete ${name}?`, detail: loss(), verb: "Delete" }, async () => {
      await request("DELETE", memory.path);
      location.hash = "#/";
    });
  return box("actions", button("Empty", reset, { class: "quiet" }), button("Delete", remove, { class: "quiet" }));
}

/**
 * @param {Memory} memory
 * @param {import("./examples.js").Opening} opening
 */
export async function workbenchView(memory, opening) {
  const newest = (await memory.items(1)).items.at(0);
  const recall = recallPanel(memory, opening.cue ? { x: opening.cue } : newest, opening.noise ?? 0);
  /** @param {import("./types.js").Sides} pair */
  const cueWithFirst = (pair) => memory.info.items === 1 && recall.load(pair);
  const tabs = tabbed({
    recall: { title: "Recall", panel: recall },
    teach: { title: "Teach", panel: teachPanel(memory, newest, cueWithFirst) },
    weights: { title: "Weights", panel: weightsPanel(memory) },
    curve: { title: "Noise curve", panel: curvePanel(memory) },
  });
  const items = itemList(memory, (item) => {
    recall.load(item);
    tabs.show("recall");
    tabs.element.scrollIntoView({ block: "nearest" });
  });
  memory.addEventListener("change", () => {
    tabs.update();
    items.update();
  });
  tabs.show(opening.tab ?? (newest ? "recall" : "teach"));
  items.update();
  const head = box(
    "title",
    html("h1", {}, memory.info.name),
    box("facts", ...facts(memory.info)),
    eraseButtons(memory),
  );
  return box("workbench", head, tabs.element, items.element, requestLog);
}
