// The first view: the idea in one picture, and examples that take one click.

import { box, button, html, note } from "./dom.js";
import { ALPHABET, EXAMPLES, setUp, square } from "./examples.js";
import { attempt } from "./forms.js";
import { drawGrid } from "./grid.js";
import { letterUnits } from "./letters.js";
import { openMemory } from "./navigation.js";
import { damaged } from "./patterns.js";

function illustration() {
  const [large, small] = [square(14), square(7)];
  const clean = letterUnits(large, "R");
  const noisy = damaged(large, clean, { flips: 24, seed: 1, blank: "nothing" });
  /**
   * @param {string} kind
   * @param {string} caption
   * @param {SVGElement} picture
   */
  const figure = (kind, caption, picture) => html("figure", { class: kind }, picture, html("figcaption", {}, caption));
  const fading = [..."ABCDEFGH"].map((letter, index, all) => {
    const picture = drawGrid(small, letterUnits(small, letter), { small: true });
    picture.style.opacity = String(0.5 ** ((all.length - 1 - index) / 2.2));
    return picture;
  });
  return box(
    "card illustration",
    box(
      "flow",
      figure("", "Teach it this", drawGrid(large, clean)),
      figure("leads", "Show it this", drawGrid(large, noisy, { original: clean })),
      figure("result leads", "It recalls this", drawGrid(large, clean)),
    ),
    html("figure", {}, box("fading result", ...fading), html("figcaption", {}, "The old fades as the new arrives")),
  );
}

export function welcomeView() {
  /** @param {import("./examples.js").Example} example */
  const start = (example) => () => attempt(view, async () => openMemory(await setUp(example), example.opening()));
  const cards = EXAMPLES.map((example) => {
    const words = html("span", {}, html("strong", {}, example.title), html("span", { class: "note" }, example.about));
    return button(words, start(example), { class: "card example" });
  });
  const pitch = box(
    "stack pitch",
    html("h1", {}, "A memory that fills in the gaps, and forgets on purpose."),
    note(
      "Teach it pairs. Show it a noisy or partial cue, and it recalls the whole. What is old fades, at a rate that you choose.",
    ),
    box(
      "actions",
      button("Teach it the alphabet", start(ALPHABET), { class: "primary large" }),
      html("a", { class: "button large", href: "#new" }, "Start from nothing"),
    ),
    box("outcome"),
  );
  const view = box(
    "welcome",
    box("hero", pitch, illustration()),
    html("h2", {}, "More to try"),
    box("examples", ...cards),
  );
  return view;
}
