// A small line chart.

import { box, html, rounded, svg } from "./dom.js";

/**
 * @typedef {object} Chart
 * @property {string} label
 * @property {string} across The name of the horizontal axis.
 * @property {number[]} positions
 * @property {{name: string, values: number[]}[]} lines
 * @property {number[]} ticks The values that get a rule, lowest first. They span the chart.
 * @property {(value: number) => string} [format]
 * @property {number} [marked] The index of a point to single out.
 */

const MOST_LABELS = 13;

/**
 * Lengths are percentages, so the chart fits any width and its text keeps its size.
 * @param {Chart} chart
 */
export function lineChart({ label, across, positions, lines, ticks, format = rounded, marked }) {
  /**
   * @param {number} value
   * @param {number[]} range
   */
  const share = (value, range) => {
    const span = range[range.length - 1] - range[0];
    return span === 0 ? 0.5 : (value - range[0]) / span;
  };
  const x = (/** @type {number} */ index) => `${100 * share(positions[index], positions)}%`;
  const y = (/** @type {number} */ value) => `${100 - 100 * share(value, ticks)}%`;

  const rules = ticks.flatMap((tick) => [
    svg("line", { class: "rule", x1: 0, x2: "100%", y1: y(tick), y2: y(tick) }),
    svg("text", { x: -10, y: y(tick), dy: 4, "text-anchor": "end" }, format(tick)),
  ]);
  const every = Math.ceil(positions.length / MOST_LABELS);
  const isMinor = (/** @type {number} */ index) => positions.length > MOST_LABELS / 2 && (index / every) % 2 === 1;
  const labels = positions.map(
    (position, index) =>
      index % every === 0 &&
      svg(
        "text",
        { class: isMinor(index) && "minor", x: x(index), y: "100%", dy: 20, "text-anchor": "middle" },
        `${position}`,
      ),
  );
  const curves = lines.map(({ name, values }, line) => {
    const segments = values
      .slice(1)
      .map((value, index) => svg("line", { x1: x(index), y1: y(values[index]), x2: x(index + 1), y2: y(value) }));
    const points = values.map((value, index) => {
      const title = svg("title", {}, `${name}: ${format(value)} at ${positions[index]}`);
      return svg("circle", { cx: x(index), cy: y(value), r: index === marked ? 6 : 3 }, title);
    });
    return svg("g", { class: `curve series-${line}` }, ...segments, ...points);
  });
  const spoken = lines.map(({ name, values }) => `${name}: ${values.map(format).join(", ")}`).join(". ");
  const plot = svg("svg", { role: "img", "aria-label": `${label}. ${spoken}` }, ...rules, ...labels, ...curves);
  const legend = lines.map(({ name }, line) => html("span", { class: `key series-${line}` }, name));
  return html("figure", { class: "chart" }, box("legend", ...legend), plot, html("figcaption", {}, across));
}
