// Shows the latest actions as curl commands, with their replies.

import { box, button, fill, html, note, shortened } from "./dom.js";

/** @typedef {{method: string, url: string, sent?: string, hasKey: boolean, status: number, reply: string}} Exchange */

const KEPT = 6;
const SHOWN_CHARACTERS = 4000;
/** Linux refuses an argument of more than 128 KiB, and a character can take three bytes. */
const LONGEST_ARGUMENT = 40_000;

const list = box("requests", note("Each action appears here as a curl command."));
export const requestLog = html(
  "section",
  { class: "card log", "aria-label": "Requests" },
  box("card-head", html("h2", {}, "The same with curl"), note("newest first")),
  list,
);

/** @param {string} text */
function quoted(text) {
  return `'${text.replaceAll("'", "'\\''")}'`;
}

/** @param {Exchange} exchange */
function command({ method, url, sent, hasKey }) {
  const lines = [`curl ${method === "GET" ? "" : `-X ${method} `}${quoted(url)}`];
  if (hasKey) lines.push('-H "Authorization: Bearer $RECENCY_API_KEY"');
  if (sent) lines.push(sent.length > LONGEST_ARGUMENT ? `-d @- <<'JSON'\n${sent}\nJSON` : `-d ${quoted(sent)}`);
  return lines.join(" \\\n  ");
}

/**
 * @param {string} text
 * @param {HTMLElement} shown
 */
function copyButton(text, shown) {
  const element = button("Copy", async () => {
    try {
      await navigator.clipboard.writeText(text);
      element.textContent = "Copied";
    } catch {
      // Pages served over plain HTTP from another machine have no clipboard.
      shown.textContent = text;
      getSelection()?.selectAllChildren(shown);
      element.textContent = "Selected";
    }
  });
  return element;
}

/** @param {Exchange} exchange */
export function logRequest(exchange) {
  const { method, url, status, reply } = exchange;
  const title = `${method} ${new URL(url).pathname}`;
  const text = command(exchange);
  const shown = html("pre", { class: "command", tabindex: 0 }, shortened(text, SHOWN_CHARACTERS));
  const entry = html(
    "details",
    { open: true, "data-request": title },
    html(
      "summary",
      {},
      html("code", {}, title),
      html("span", { class: status < 400 ? "tag good" : "tag bad" }, `${status}`),
    ),
    box("exchange", shown, copyButton(text, shown)),
    reply && html("pre", { class: "reply", tabindex: 0 }, shortened(reply, SHOWN_CHARACTERS)),
  );
  // Dragging a slider repeats one request, which would push out all the others.
  const older = [...list.querySelectorAll("details")].filter((other) => other.dataset.request !== title);
  for (const other of older) other.open = false;
  fill(list, entry, ...older.slice(0, KEPT - 1));
}
