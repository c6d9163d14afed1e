// Converts the `payload` and `bytes` of a row between the wire and the store.
import { StoreError } from "./errors.mjs";

/** @typedef {Record<string, any>} Row */
/** @typedef {{ decode(row: Row): Row, encode(row: Row): Row }} Codec */

/** @param {string} text @returns {unknown} */
function parse(text) {
  try {
    const value = JSON.parse(text);
    // V8 parses deeper than it prints. A store is not to blame for what we could not send back.
    JSON.stringify(value);
    return value;
  } catch (cause) {
    throw new StoreError("invalid", `the kit cannot pass this payload as a value: ${cause}`);
  }
}

/** @param {"values" | "text"} payloads @returns {Codec} */
export function codec(payloads) {
  const parsed = payloads === "values";
  return {
    decode(row) {
      if ("bytes" in row) return { ...row, bytes: Buffer.from(row.bytes, "base64") };
      return parsed && "payload" in row ? { ...row, payload: parse(row.payload) } : row;
    },
    encode(row) {
      if (row.bytes instanceof Uint8Array) {
        return { ...row, payload: undefined, bytes: Buffer.from(row.bytes).toString("base64") };
      }
      return parsed ? { ...row, payload: JSON.stringify(row.payload) } : row;
    },
  };
}
