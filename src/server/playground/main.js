// Shows the view that the address names.

import { Problem } from "./api.js";
import { createView } from "./create.js";
import { box, fill, html, note } from "./dom.js";
import { Memory } from "./memory.js";
import { takeOpening } from "./navigation.js";
import { showMemories } from "./switcher.js";
import { welcomeView } from "./welcome.js";
import { workbenchView } from "./workbench.js";

const [main, memories] = ["view", "memories"].map((id) => /** @type {HTMLElement} */ (document.getElementById(id)));

/**
 * @param {string} address
 * @param {string} name
 */
async function viewAt(address, name) {
  try {
    await showMemories(memories, name);
    if (name) return await workbenchView(await Memory.open(name), takeOpening());
    return address === "#new" ? createView() : welcomeView();
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    const back = html("a", { class: "button", href: "./" }, "Back to the start");
    return box("empty", html("h1", {}, "This cannot be shown"), note(error.message), back);
  }
}

async function route() {
  const address = location.hash;
  const name = address.startsWith("#/") ? address.slice(2) : "";
  const view = await viewAt(address, name);
  if (address !== location.hash) return;
  fill(main, view);
  document.title = name ? `${name} · Recency` : "Recency";
  // Keyboards and screen readers go on from the new view's heading.
  const heading = view.querySelector("h1");
  heading?.setAttribute("tabindex", "-1");
  heading?.focus({ preventScroll: true });
  scrollTo(0, 0);
}

addEventListener("hashchange", route);
route();
