// JSON that keeps the digits of long integers, such as the 64-bit ids in users' payloads.

const { rawJSON } = /** @type {{rawJSON?: (text: string) => unknown}} */ (JSON);

/**
 * @param {string} _key
 * @param {unknown} value
 * @param {{source?: string}} [context]
 */
function keepDigits(_key, value, context) {
  return rawJSON && context?.source && /^-?\d{16,}$/.test(context.source) ? rawJSON(context.source) : value;
}

/**
 * @param {string} text
 * @returns {unknown}
 */
export function parse(text) {
  // A reviver is ten times slower, which a weight matrix would feel.
  return JSON.parse(text, /(^|[^.\d])\d{16}/.test(text) ? keepDigits : undefined);
}

/**
 * What was typed: JSON if it is that, and otherwise text.
 * @param {string} text
 */
export function parseOrText(text) {
  try {
    const value = parse(text);
    return value === Infinity || value === -Infinity ? text : value;
  } catch {
    return text;
  }
}

/**
 * The text that `parseOrText` reads as this value.
 * @param {unknown} value
 */
export function asTyped(value) {
  return typeof value === "string" && parseOrText(value) === value ? value : JSON.stringify(value);
}
