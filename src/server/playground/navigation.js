// Addresses: "#/" is the welcome, "#new" the form for a memory, and "#/NAME" a memory.

/** @import {Opening} from "./examples.js" */

/** @type {Opening} */
let pending = {};

/** @param {string} name */
export function memoryAddress(name) {
  return `#/${name}`;
}

/**
 * @param {string} name
 * @param {Opening} opening
 */
export function openMemory(name, opening) {
  pending = opening;
  location.hash = memoryAddress(name);
}

/** What the view that is being opened should show first. It is given out once. */
export function takeOpening() {
  const opening = pending;
  pending = {};
  return opening;
}
