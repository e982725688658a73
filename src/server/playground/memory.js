// The open memory, which its panels share.

import { memoryPath, request } from "./api.js";

/** @import {Info, Item} from "./types.js" */

/** Sends `change` when `info` has been read anew. */
export class Memory extends EventTarget {
  /** @param {Info} info */
  constructor(info) {
    super();
    this.info = info;
    this.path = memoryPath(info.name);
    /** The units of both layers. */
    this.units = info.x.size + (info.y?.size ?? 0);
  }

  /** @param {string} name */
  static async open(name) {
    return new Memory(await request("GET", memoryPath(name), undefined, { quiet: true }));
  }

  /**
   * A request that the page makes for itself.
   * @template T
   * @param {string} route
   * @param {object} [body]
   * @returns {Promise<T>}
   */
  peek(route, body) {
    return request(body ? "POST" : "GET", this.path + route, body, { quiet: true });
  }

  /**
   * @param {number} limit
   * @param {string} [after]
   * @returns {Promise<{items: Item[], next: string | null}>}
   */
  items(limit, after) {
    return this.peek(`/items?limit=${limit}${after === undefined ? "" : `&after=${encodeURIComponent(after)}`}`);
  }

  /**
   * @template T
   * @param {string} method
   * @param {string} route
   * @param {object} [body]
   * @returns {Promise<T>}
   */
  async write(method, route, body) {
    /** @type {T} */
    const reply = await request(method, this.path + route, body);
    this.info = await this.peek("");
    this.dispatchEvent(new Event("change"));
    return reply;
  }
}
