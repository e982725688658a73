// Runs actions, and puts each error beside the field at fault.

import { Problem } from "./api.js";
import { box, button, html, note, uniqueId } from "./dom.js";

/**
 * The field whose pointer is the longest start of the problem's.
 * @param {HTMLElement} scope
 * @param {Problem} problem
 */
function fieldAtFault(scope, problem) {
  const isAboutName = problem.code === "invalid_name" || problem.code === "memory_exists";
  for (let pointer = isAboutName ? "/name" : problem.pointer; pointer; pointer = pointer.replace(/\/?[^/]*$/, "")) {
    const found = scope.querySelector(`[data-pointer="${CSS.escape(pointer)}"]:not([hidden])`);
    if (found) return found;
  }
  return null;
}

/**
 * @param {HTMLElement} scope
 * @param {Problem} problem
 */
function showProblem(scope, problem) {
  const message = html("p", { class: "error", role: "alert", id: uniqueId() }, problem.message);
  const atFault = fieldAtFault(scope, problem);
  (atFault ?? scope.querySelector(".outcome") ?? scope).append(message);
  atFault?.closest("details")?.setAttribute("open", "");
  const control = atFault?.querySelector("input, select, textarea, [tabindex]");
  control?.setAttribute("aria-invalid", "true");
  control?.setAttribute("aria-describedby", message.id);
  message.scrollIntoView({ block: "nearest" });
}

/**
 * Runs an action, unless one is running in this scope: a double click must not write twice.
 * @param {HTMLElement} scope
 * @param {() => Promise<void>} action
 */
export async function attempt(scope, action) {
  if (scope.ariaBusy) return;
  scope.ariaBusy = "true";
  for (const message of scope.querySelectorAll(".error")) message.remove();
  for (const control of scope.querySelectorAll("[aria-invalid]")) control.removeAttribute("aria-invalid");
  try {
    await action();
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    showProblem(scope, error);
  } finally {
    scope.ariaBusy = null;
  }
}

/**
 * For reads that follow a control: calls made while one runs become one more run after it.
 * @param {HTMLElement} scope
 * @param {() => Promise<void>} action
 */
export function following(scope, action) {
  let isStale = false;
  return async () => {
    isStale = true;
    while (isStale && !scope.ariaBusy) {
      isStale = false;
      await attempt(scope, action);
    }
  };
}

/**
 * @param {() => void} onSubmit
 * @param {import("./dom.js").Child[]} children
 */
export function form(onSubmit, ...children) {
  const element = html("form", { class: "stack", novalidate: true }, ...children);
  element.addEventListener("submit", (event) => {
    event.preventDefault();
    onSubmit();
  });
  return element;
}

/** @param {string} label */
export function submitButton(label) {
  return html("button", { class: "primary" }, label);
}

/**
 * Asks before something that cannot be undone, and stays open if it fails.
 * @param {{question: string, detail: string, verb: string}} words
 * @param {() => Promise<void>} action
 */
export function confirmThen({ question, detail, verb }, action) {
  const dialog = html("dialog", { "aria-label": question });
  const proceed = () =>
    attempt(dialog, async () => {
      await action();
      dialog.close();
    });
  const buttons = box(
    "actions",
    button("Cancel", () => dialog.close()),
    button(verb, proceed, { class: "danger" }),
  );
  dialog.append(box("stack", html("h2", {}, question), note(detail), box("outcome"), buttons));
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
}
