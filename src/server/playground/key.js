// The server's key: asked for when a request is refused, and kept until the tab closes.

import { box, html, note } from "./dom.js";
import { field } from "./fields.js";

const SLOT = "recency-key";

/** @type {Promise<void> | undefined} */
let asking;

export function storedKey() {
  return sessionStorage.getItem(SLOT);
}

export function forgetKey() {
  sessionStorage.removeItem(SLOT);
}

/**
 * Resolves once a key is stored. Requests that are refused together share one dialog.
 * @param {boolean} wasWrong
 */
export function askForKey(wasWrong) {
  asking ??= new Promise((resolve) => {
    const input = html("input", { type: "password", required: true, pattern: "\\s*[!-~][ -~]*\\s*" });
    input.title = "A key is printable ASCII.";
    input.autocomplete = "off";
    const keyField = field("API key", input);
    if (wasWrong) keyField.append(html("p", { class: "error", role: "alert" }, "That is not this server’s key."));
    const form = html(
      "form",
      { class: "stack" },
      html("h2", {}, "This server has a key"),
      note("It was given as --api-key or RECENCY_API_KEY. The page keeps it until you close this tab."),
      keyField,
      box("actions", html("button", { class: "primary" }, "Unlock")),
    );
    const dialog = html("dialog", { "aria-label": "This server has a key", closedby: "none" }, form);
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      sessionStorage.setItem(SLOT, input.value.trim());
      dialog.remove();
      asking = undefined;
      resolve();
    });
    // Nothing works without the key, so Escape must not leave a dead page.
    dialog.addEventListener("close", () => dialog.showModal());
    document.body.append(dialog);
    dialog.showModal();
  });
  return asking;
}
