// What all bindings share: the user's factory, the life of its stores, and `serve`.
/** @import { Adapter, Capability, Entry, Place } from "../index.mjs" */
import { serveAdapter } from "../serve.mjs";

/**
 * @typedef {object} Framework
 * @property {string} tested The package and version that the binding was tested with.
 * @property {string} kind What the framework calls a store.
 * @property {string[]} methods Those by which a store is known.
 * @property {(made: any) => unknown} [unwrap] Finds the store within what the factory made.
 */

/** One connection, with the stores that it has made. */
export class Connection {
  /** @type {(() => unknown)[]} */
  #closers = [];
  #framework;
  #factory;
  /** @type {Map<string, unknown>} */
  #stores = new Map();

  /**
   * @param {Framework} framework @param {(...where: any[]) => unknown} factory
   * @param {Place} place @param {boolean} isAlone No other connection writes.
   */
  constructor(framework, factory, place, isAlone) {
    this.#framework = framework;
    this.#factory = (/** @type {string[]} */ session) => factory(place, ...session);
    this.isAlone = isAlone;
  }

  /** The store of all sessions, or of the one that is named. @param {string[]} session */
  async store(...session) {
    const key = session.join();
    if (!this.#stores.has(key)) this.#stores.set(key, await this.#make(session));
    return /** @type {any} */ (this.#stores.get(key));
  }

  /** @param {string[]} session */
  async #make(session) {
    /** @type {any} */
    const made = await this.#factory(session);
    const isGenerator = typeof made?.next === "function";
    const value = isGenerator ? (await made.next()).value : made;
    const close = isGenerator
      ? made.next
      : (made?.[Symbol.asyncDispose] ?? made?.close ?? made?.end);
    if (close) this.#closers.unshift(() => close.call(made));

    const { tested, kind, methods, unwrap = (it) => it } = this.#framework;
    /** @type {any} */
    const store = await unwrap(value);
    const missing = methods.filter((name) => typeof store?.[name] !== "function");
    if (missing.length > 0) {
      const problem = `the factory gave no ${kind}: it lacks ${missing.join(", ")}`;
      throw new TypeError(`${problem}. The binding was tested with ${tested}.`);
    }
    return store;
  }

  async close() {
    for (const close of this.#closers.splice(0)) await close();
  }
}

/**
 * @param {Framework} framework
 * @param {Omit<Adapter<any, any, any>, "name" | "durability" | "connect">
 *   & { capabilities: Capability[], prepare?: (connection: Connection) => unknown }} binding
 *   The methods get what `prepare` returns, or else the connection.
 * @param {import("../serve.mjs").Optional} [optional]
 * @returns {import("./index.mjs").Serve<any[]>}
 */
export function bind(framework, { prepare = (it) => it, ...binding }, optional) {
  return (factory, options) => {
    const server = /** @type {Capability[]} */ (options.destroy ? ["server"] : []);
    const claimed = new Set([...binding.capabilities, ...(options.capabilities ?? []), ...server]);
    const isAlone = options.writers !== "many";
    if (isAlone) claimed.delete("single-writer-sessions");
    /** @type {WeakMap<any, Connection>} */
    const connections = new WeakMap();
    /** @param {Place} place */
    async function connect(place) {
      const connection = new Connection(framework, factory, place, isAlone);
      try {
        const prepared = await prepare(connection);
        connections.set(prepared, connection);
        return prepared;
      } catch (error) {
        await connection.close().catch(() => {});
        throw error;
      }
    }
    const disconnect = (/** @type {unknown} */ prepared) => connections.get(prepared)?.close();
    const capabilities = [...claimed];
    return serveAdapter({ ...binding, ...options, capabilities, connect, disconnect }, optional);
  };
}

/** @param {Entry} entry @returns {Entry} */
export const fieldsOf = ({ id, parent, type, payload }) => ({ id, parent, type, payload });

/**
 * A row that was never written, for a wrong answer that no real entry can show. An error would not
 * do: a read may fail after a fault, but it may never be wrong.
 * @param {string} problem @returns {Entry}
 */
export function disagreement(problem) {
  return { id: problem, parent: null, type: "disagreement", payload: null };
}
