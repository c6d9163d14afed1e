// Requests in the other direction: from a host to the harness.
import { StoreError } from "./errors.mjs";

/** @typedef {{ result?: unknown, error?: { message: string } }} Response */

const GONE = { error: { message: "the harness has gone" } };

/** @param {(text: string) => Promise<void>} write */
export function harness(write) {
  /** @type {Map<unknown, (response: Response) => void>} */
  const waiting = new Map();
  let [sent, hasLeft] = [0, false];
  return {
    /** @param {string} method @param {object} params @returns {Promise<any>} */
    async request(method, params) {
      const id = ++sent;
      const line = JSON.stringify({ jsonrpc: "2.0", id, method, params });
      /** @type {Response} */
      const { result, error } = await new Promise((settle) => {
        if (hasLeft) return settle(GONE);
        waiting.set(id, settle);
        write(`${line}\n`);
      });
      if (error) throw new StoreError("io", error.message);
      return result;
    },

    /** Tells whether the line answers one of our requests. @param {string} line */
    takeResponse(line) {
      try {
        const message = JSON.parse(line);
        if ("method" in message) return false;
        waiting.get(message.id)?.(message);
        return waiting.delete(message.id);
      } catch {
        return false;
      }
    },

    leave() {
      hasLeft = true;
      for (const settle of waiting.values()) settle(GONE);
    },
  };
}
