// The form for a new memory.

import { memoryPath, Problem, request } from "./api.js";
import { KINDS, MODELS } from "./choices.js";
import { requestLog } from "./curl.js";
import { box, fill, html } from "./dom.js";
import { checkbox, field, moreOptions, numberIn, select, selectOf, textInput } from "./fields.js";
import { attempt, form, submitButton } from "./forms.js";
import { openMemory } from "./navigation.js";
import { isPattern } from "./patterns.js";

/** @import {Info, Side} from "./types.js" */

/** @param {Side} side */
function layerFields(side) {
  const [kind, size] = [select({}), textInput("")];
  const sizeField = field(`Size of ${side}`, size, `/${side}`);
  const exact = checkbox(`Exact ${side}: case and spelling count`, false);
  let wasGrid = false;

  function fitSize() {
    const about = KINDS[kind.value];
    const isGrid = kind.value !== "" && isPattern(about);
    if (isGrid !== wasGrid) size.value = isGrid ? "7 × 7" : "";
    size.placeholder = isGrid ? "rows × columns" : String(about?.default_size ?? "dimensions");
    sizeField.hidden = kind.value === "";
    exact.element.hidden = !["text", "slots"].includes(about?.takes);
    wasGrid = isGrid;
  }
  kind.addEventListener("change", fitSize);

  return {
    element: box("fields", field(`Layer ${side}`, kind, `/${side}/kind`), sizeField, exact.element),
    /** @param {string[]} kinds */
    offer(kinds) {
      const labels = Object.fromEntries(kinds.map((name) => [name, KINDS[name].title]));
      if (side === "y") labels[""] = "None: x recalls itself";
      const chosen = kind.length > 1 && kind.value in labels ? kind.value : Object.keys(labels)[0];
      fill(kind, ...select(labels).options).value = chosen;
      fitSize();
    },
    get() {
      if (kind.value === "") return undefined;
      const lengths = size.value.split(/[x×*]/i).map(numberIn);
      const extent = lengths.length > 1 ? { shape: lengths } : { size: lengths[0] };
      return { kind: kind.value, ...extent, exact: (!exact.element.hidden && exact.input.checked) || undefined };
    },
  };
}

/** @param {HTMLInputElement} count The field for the number of features, which the switch fills in or clears. */
function featuresSwitch(count) {
  const { input, element } = checkbox("Hidden features: small layers hold more pairs, and bear more noise", false);
  input.addEventListener("change", () => {
    count.value = input.checked ? "2048" : "";
  });
  count.addEventListener("input", () => {
    input.checked = count.value.trim() !== "";
  });
  return element;
}

export function createView() {
  const name = textInput("my-memory");
  const [x, y] = [layerFields("x"), layerFields("y")];
  const halfLife = textInput("never fades");
  const extras = box("extras");
  /** @type {() => object} */
  let extraSettings = () => ({});

  /** @param {string} model */
  function choose(model) {
    const { kinds, takes_y, rules, numbers } = MODELS[model];
    const taken = kinds ?? Object.keys(KINDS);
    x.offer(taken);
    y.offer(takes_y ? taken : []);
    const rule = rules.length > 0 ? selectOf(rules) : undefined;
    const settings = [...numbers, ["threshold", "judged from the items"], ["ttl_seconds", "keep for ever"]];
    const inputs = settings.map(([setting, usual]) => ({ setting, input: textInput(usual) }));
    const fields = inputs.map(({ setting, input }) => field(setting, input, `/${setting}`));
    const features = inputs.find(({ setting }) => setting === "features");
    fill(
      extras,
      features && featuresSwitch(features.input),
      moreOptions("More settings", rule && field("rule", rule, "/rule"), ...fields),
    );
    extraSettings = () => ({
      model,
      rule: rule?.value,
      ...Object.fromEntries(inputs.map(({ setting, input }) => [setting, numberIn(input.value)])),
    });
  }

  const models = Object.values(MODELS).map(({ model, title, summary: about }, at) => {
    const radio = html("input", { type: "radio", name: "model", value: model, checked: at === 0 });
    radio.addEventListener("change", () => choose(model));
    return html("label", { class: "choice" }, radio, html("strong", {}, title), html("span", { class: "note" }, about));
  });

  async function create() {
    const chosen = name.value.trim();
    if (chosen === "") throw new Problem("the memory needs a name", "/name");
    const settings = { ...extraSettings(), x: x.get(), y: y.get(), half_life: numberIn(halfLife.value) };
    /** @type {Info} */
    const info = await request("PUT", memoryPath(chosen), settings);
    openMemory(info.name, {});
  }

  const element = form(
    () => attempt(element, create),
    box(
      "fields",
      field("Name", name, "/name", "Letters, digits, dots, dashes and underscores."),
      field("Half-life", halfLife, "/half_life", "In trials. Each pair taught is one trial."),
    ),
    field("Model", html("div", { class: "choices", role: "radiogroup" }, ...models), "/model"),
    x.element,
    y.element,
    extras,
    box("outcome"),
    box("actions", submitButton("Create"), html("a", { class: "button", href: "#/" }, "Cancel")),
  );
  choose(Object.keys(MODELS)[0]);
  return box("stack narrow", html("h1", {}, "New memory"), box("card", element), requestLog);
}
