// The masthead's list of memories.

import { request } from "./api.js";
import { button, fill, html } from "./dom.js";
import { forgetKey, storedKey } from "./key.js";
import { memoryAddress } from "./navigation.js";

/** @import {Info} from "./types.js" */

const PAGE = 50;

function lock() {
  forgetKey();
  location.reload();
}

/**
 * @param {HTMLElement} element
 * @param {string} current The name of the open memory, or "".
 */
export async function showMemories(element, current) {
  const list = html("div", { class: "names" });
  /** @param {string} name */
  const link = (name) => html("a", { href: memoryAddress(name), "aria-current": name === current && "page" }, name);

  /** @param {string} [after] */
  async function addPage(after) {
    const query = `?limit=${PAGE}${after === undefined ? "" : `&after=${encodeURIComponent(after)}`}`;
    /** @type {{memories: Info[], next: string | null}} */
    const { memories, next } = await request("GET", query, undefined, { quiet: true });
    list.querySelector("button")?.remove();
    list.append(...memories.map(({ name }) => link(name)));
    if (next !== null) list.append(button("More…", () => addPage(next), { class: "quiet" }));
  }

  await addPage();
  const create = html("a", { class: "button", href: "#new" }, "New memory");
  fill(element, list, create, storedKey() !== null && button("Forget key", lock, { class: "quiet" }));
  list.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest", inline: "center" });
}
