// Calls the public API.

import { logRequest } from "./curl.js";
import { parse } from "./json.js";
import { askForKey, storedKey } from "./key.js";

/** A refusal, by the server or by the page. */
export class Problem extends Error {
  /**
   * @param {string} detail
   * @param {string} [pointer] The JSON pointer of the field at fault.
   * @param {string} [code]
   */
  constructor(detail, pointer = "", code = "") {
    super(detail);
    this.pointer = pointer;
    this.code = code;
  }
}

/**
 * A name or id as one segment of a path.
 * @param {string} text
 * @param {string} [pointer]
 */
export function segment(text, pointer) {
  // A browser resolves these two, even when escaped, so the request would reach another route.
  if (text === "." || text === "..") throw new Problem(`a browser cannot put “${text}” in a path`, pointer);
  return encodeURIComponent(text);
}

/** @param {string} name */
export function memoryPath(name) {
  return `/${segment(name, "/name")}`;
}

/**
 * @template T
 * @param {string} method
 * @param {string} path What follows /v1/memories.
 * @param {object} [body]
 * @param {{quiet?: boolean}} [options] A quiet request is the page's own, and shows no curl command.
 * @returns {Promise<T>}
 */
export async function request(method, path, body, { quiet = false } = {}) {
  const url = new URL(`v1/memories${path}`, document.baseURI).href;
  const sent = body && JSON.stringify(body);
  const key = storedKey();
  const headers = new Headers();
  if (sent) headers.set("Content-Type", "application/json");
  if (key) headers.set("Authorization", `Bearer ${key}`);

  const [response, reply] = await fetch(url, { method, headers, body: sent })
    .then(async (answer) => /** @type {const} */ ([answer, await answer.text()]))
    .catch(() => {
      throw new Problem("the server does not answer; is it still running?");
    });
  if (response.status === 401) {
    await askForKey(key !== null);
    return request(method, path, body, { quiet });
  }
  if (!quiet) logRequest({ method, url, sent, hasKey: key !== null, status: response.status, reply });
  if (response.ok) return /** @type {T} */ (reply ? parse(reply) : undefined);
  if (response.headers.get("Content-Type") !== "application/problem+json") {
    throw new Problem(`the reply was HTTP ${response.status}`);
  }
  const { detail, pointer, code } = JSON.parse(reply);
  throw new Problem(detail, pointer, code);
}
