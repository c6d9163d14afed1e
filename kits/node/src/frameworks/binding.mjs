// What all bindings share: the user's factory, the life of its stores, and `serve`.
/** @import { Adapter, Capability, Entry, Place } from "../index.mjs" */
import { StoreError } from "../errors.mjs";
import { serveAdapter } from "../serve.mjs";
import { installed } from "./installed.mjs";
import { Player } from "./scenarios/play.mjs";

/**
 * @typedef {object} Framework
 * @property {string} name Its package.
 * @property {string} tested The version that the binding was tested with.
 * @property {string} oldest The first version that has this interface.
 * @property {string} kind What the framework calls a store.
 * @property {string[]} methods Those by which a store is known.
 * @property {(made: any) => unknown} [unwrap] Finds the store within what the factory made.
 * @property {import("./scenarios/scenario.mjs").Stage} stage Its scenarios, and what plays them.
 */

/** @param {Framework} framework @param {string} problem */
function misfit({ name, tested }, problem) {
  const version = installed(name)?.manifest.version;
  const found = version ? `${version} is installed` : "the adapter does not find it";
  return `${problem}. The binding was tested with ${name} ${tested}, and ${found}.`;
}

/** @param {Framework} framework */
function exitUnlessItFits(framework) {
  const { name, oldest, kind } = framework;
  const version = installed(name)?.manifest.version ?? oldest;
  if (version.localeCompare(oldest, "en", { numeric: true }) >= 0) return;
  console.error(misfit(framework, `the binding needs the ${kind} of ${oldest} or later`));
  process.exit(1);
}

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

    const { kind, methods, unwrap = (it) => it } = this.#framework;
    /** @type {any} */
    const store = await unwrap(value);
    const missing = methods.filter((name) => typeof store?.[name] !== "function");
    if (missing.length > 0) {
      const problem = `the factory gave no ${kind}: it lacks ${missing.join(", ")}`;
      throw new StoreError("unsupported", misfit(this.#framework, problem));
    }
    return store;
  }

  async close() {
    for (const close of this.#closers.splice(0)) await close();
  }
}

/** @typedef {(prepared: any, session: string, last?: number) => Promise<Entry[]>} Read */

/**
 * @param {Framework} framework
 * @param {Omit<Adapter<any, any, any>, "name" | "durability" | "connect" | "entries">
 *   & { capabilities: Capability[], read: Read, prepare?: (connection: Connection) => unknown }} binding
 *   The methods get what `prepare` returns, or else the connection.
 * @param {import("../serve.mjs").Optional} [optional]
 */
export function bind(framework, { prepare = (it) => it, read, ...binding }, optional) {
  /** @type {WeakMap<any, Connection>} */
  const connections = new WeakMap();

  /** @param {(...where: any[]) => unknown} factory @param {import("./index.mjs").Options<any[]>} options */
  function adapter(factory, { wrongKey, ...options }) {
    const server = /** @type {Capability[]} */ (options.destroy ? ["server"] : []);
    const claimed = new Set([...binding.capabilities, ...(options.capabilities ?? []), ...server]);
    if (wrongKey) claimed.add("wrong-key");
    const isAlone = options.writers !== "many";
    if (isAlone) claimed.delete("single-writer-sessions");
    /** @param {Place} place */
    async function connect(place) {
      const make = (place.wrongKey && wrongKey) || factory;
      const connection = new Connection(framework, make, place, isAlone);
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
    const methods = { connect, disconnect, entries: read, recent: read };
    return { ...binding, ...options, capabilities: [...claimed], ...methods };
  }
  /** @type {import("./index.mjs").Serve<any[]>} */
  const serve = (factory, { scenarios = [], ...options }) => {
    exitUnlessItFits(framework);
    const player = new Player(framework.stage, scenarios, {
      connect: (inMemory) =>
        adapter(inMemory, options).connect({ dir: "", namespace: "rehearsal" }),
      connectionOf: (prepared) => connections.get(prepared),
    });
    return serveAdapter(adapter(factory, options), optional, player);
  };
  return { adapter, serve };
}
