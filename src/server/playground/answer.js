// A recall's two answers in words, and its ranked candidates.

import { box, counted, html, note, shortened } from "./dom.js";
import { bar, itemSummary, usersText } from "./values.js";

/** @import {Info, Match, Recalled} from "./types.js" */

const PAYLOAD_CHARACTERS = 2000;

/** @param {Recalled} reply */
function networkAccount({ attractor, steps = 0, stopped }) {
  if (!attractor) return undefined;
  const ending = { stable: "came to rest", cycle: "fell into a cycle", limit: "stopped" }[stopped ?? "limit"];
  const id = usersText(attractor.id ?? "");
  const place = {
    stored: ["on the stored pattern ", id],
    inverse: ["on the inverse of ", id],
    spurious: ["on a pattern that it was never taught"],
  }[attractor.kind];
  return note(`After ${counted(steps, "step")} the network ${ending} `, ...place, ".");
}

/** @param {Recalled} reply */
export function verdict(reply) {
  const { match, attractor } = reply;
  if (!match && attractor?.kind === "stored") {
    const caveat = note("It is no match, though: the cue is too unlike it, or it is too weakly held.");
    const title = html("strong", {}, "Settled on ", usersText(attractor.id ?? ""));
    return box("verdict mixed", title, networkAccount(reply), caveat);
  }
  if (!match) {
    const reason = note("The cue is not a damaged copy of any item that is still held.");
    return box("verdict", html("strong", {}, "Not recognised"), reason, networkAccount(reply));
  }
  const isAstray = attractor && (attractor.kind !== "stored" || attractor.id !== match.id);
  return box(
    isAstray ? "verdict mixed" : "verdict good",
    html("strong", {}, "Recognised as ", usersText(match.id)),
    networkAccount(reply),
    match.payload !== null && html("code", {}, shortened(JSON.stringify(match.payload), PAYLOAD_CHARACTERS)),
  );
}

/**
 * @param {Info} info
 * @param {Recalled} reply
 */
export function candidateTable(info, { candidates = [], match }) {
  /** @param {Match} candidate */
  function row(candidate) {
    const isMatch = candidate.id === match?.id;
    const standing = isMatch ? "match" : candidate.accepted ? "accepted" : "rejected";
    return html(
      "tr",
      {},
      html("th", { scope: "row" }, itemSummary(info, candidate)),
      html("td", {}, bar("similarity").set(candidate.similarity)),
      html("td", {}, bar("strength").set(candidate.strength)),
      html("td", {}, html("span", { class: isMatch ? "tag good" : "tag" }, standing)),
    );
  }
  const titles = ["Candidates", "Similarity", "Strength", "Result"].map((title) => html("th", { scope: "col" }, title));
  const head = html("thead", {}, html("tr", {}, ...titles));
  return html("table", { class: "candidates" }, head, html("tbody", {}, ...candidates.map(row)));
}
