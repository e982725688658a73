// The form for a new memory.

import { memoryPath, Problem, request } from "./api.js";
import { requestLog } from "./curl.js";
import { box, fill, html } from "./dom.js";
import { checkbox, field, moreOptions, numberIn, select, selectOf, textInput } from "./fields.js";
import { attempt, form, submitButton } from "./forms.js";
import { openMemory } from "./navigation.js";

/** @import {Info, Side} from "./types.js" */

/** @type {Record<string, string>} */
const KINDS = {
  bipolar: "Grid of −1 and 1",
  binary: "Grid of 0 and 1",
  real: "Grid of grey levels",
  text: "Text",
  record: "Record",
  embedding: "Embedding",
};

/**
 * What each model takes. `numbers` gives the default of each numeric setting.
 * @type {Record<string, {title: string, about: string, kinds: string[], rules?: string[], numbers: Record<string, string>}>}
 */
const MODELS = {
  bhm: {
    title: "BHM",
    about: "Learns from its errors. Its items blur, interfere and fade.",
    kinds: Object.keys(KINDS),
    rules: ["bidirectional", "symmetric"],
    numbers: { delta: "0.2", eta: "half its bound", iterations: "1" },
  },
  hopfield: {
    title: "Hopfield",
    about: "One layer that rolls down an energy landscape.",
    kinds: ["bipolar", "binary"],
    rules: ["hebb", "storkey", "projection", "covariance"],
    numbers: { sparsity: "covariance only", bias: "default" },
  },
  kosko: {
    title: "Kosko",
    about: "The classic two-way memory. Holds few pairs.",
    kinds: ["bipolar", "binary"],
    numbers: {},
  },
  willshaw: {
    title: "Willshaw",
    about: "On-off weights for sparse patterns. Never fades.",
    kinds: ["binary"],
    numbers: {},
  },
  modern: {
    title: "Modern",
    about: "Softmax over the stored pairs. The most accurate.",
    kinds: Object.keys(KINDS),
    numbers: { sharpness: "10000" },
  },
};

/** @param {Side} side */
function layerFields(side) {
  const [kind, size] = [select({}), textInput("")];
  const sizeField = field(`Size of ${side}`, size, `/${side}`);
  const exact = checkbox(`Exact ${side}: case and spelling count`, false);
  let wasGrid = false;

  function fitSize() {
    const isGrid = KINDS[kind.value]?.startsWith("Grid") ?? false;
    if (isGrid !== wasGrid) size.value = isGrid ? "7 × 7" : "";
    size.placeholder = isGrid ? "rows × columns" : kind.value === "embedding" ? "dimensions" : "512";
    sizeField.hidden = kind.value === "";
    exact.element.hidden = !["text", "record"].includes(kind.value);
    wasGrid = isGrid;
  }
  kind.addEventListener("change", fitSize);

  return {
    element: box("fields", field(`Layer ${side}`, kind, `/${side}/kind`), sizeField, exact.element),
    /** @param {string[]} kinds */
    offer(kinds) {
      const labels = Object.fromEntries(kinds.map((name) => [name, KINDS[name]]));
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

export function createView() {
  const name = textInput("my-memory");
  const [x, y] = [layerFields("x"), layerFields("y")];
  const halfLife = textInput("never fades");
  const extras = box("extras");
  /** @type {() => object} */
  let extraSettings = () => ({});

  /** @param {string} model */
  function choose(model) {
    const { kinds, rules, numbers } = MODELS[model];
    x.offer(kinds);
    y.offer(model === "hopfield" ? [] : kinds);
    const rule = rules && selectOf(rules);
    const inputs = Object.entries({ ...numbers, threshold: "judged from the items", ttl_seconds: "keep for ever" }).map(
      ([setting, usual]) => ({
        setting,
        input: textInput(usual),
      }),
    );
    const fields = inputs.map(({ setting, input }) => field(setting, input, `/${setting}`));
    fill(extras, moreOptions("More settings", rule && field("rule", rule, "/rule"), ...fields));
    extraSettings = () => ({
      model,
      rule: rule?.value,
      ...Object.fromEntries(inputs.map(({ setting, input }) => [setting, numberIn(input.value)])),
    });
  }

  const models = Object.entries(MODELS).map(([model, { title, about }]) => {
    const radio = html("input", { type: "radio", name: "model", value: model, checked: model === "bhm" });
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
  choose("bhm");
  return box("stack narrow", html("h1", {}, "New memory"), box("card", element), requestLog);
}
