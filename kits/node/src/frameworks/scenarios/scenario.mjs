// What the author of a scenario works with.
/** @import { Scenario, Turn } from "../index.mjs" */
/** @import { Fuse } from "./fuse.mjs" */
import { importInstalled } from "../installed.mjs";

/**
 * A turn as the bindings' own scenarios see it. `binding` is what the binding's methods get.
 * @typedef {Turn & { crashed: boolean, binding: any }} BindingTurn
 */

/**
 * What a binding brings to scenarios.
 * @typedef {object} Stage
 * @property {(Scenario<BindingTurn> & { convention?: boolean })[]} scenarios
 * @property {(fuse: Fuse) => Promise<() => unknown>} inMemory
 *   A factory for the framework's own in-memory store, whose writes go through the fuse.
 * @property {(connection: any, session: string) => Promise<unknown>} storeOf
 *   What the framework is given, to keep this session in.
 * @property {() => unknown} goOffline Switches the framework's tracing and downloads off.
 */

/** @typedef {{ name: string, approval?: boolean }} Effect */

export const SESSION = "conversation";
/** One id starts with another, and `_` is a wildcard in SQL. */
export const USERS = ["ann_1", "ann-1", "ann_10"];
const LONGEST_NAME = 200;

/** The store lacks by design what the scenario is about, or a package is missing. */
export class NotApplicable extends Error {}

/** A store can be installed without its framework. @param {string} name */
export async function needed(name, subpath = ".") {
  const found = await importInstalled(name, subpath);
  if (!found) throw new NotApplicable(`needs the package ${name}${subpath.slice(1)}`);
  return found;
}

/** A process plays one turn at a time. @type {Set<(effect: Effect) => void>} */
export const listeners = new Set();

/** @param {unknown} name @param {{ approval?: boolean }} [more] */
function tell(name, more) {
  // The harness reads UTF-8, which has no lone surrogates.
  const short = Buffer.from(String(name).slice(0, LONGEST_NAME)).toString();
  for (const listener of listeners) listener({ name: short, ...more });
}

/** @param {string} name */
export const effect = (name) => tell(name);

/** @param {string} question */
export const approval = (question) => tell(question, { approval: true });

/** As the protocol has it.
 * @param {Scenario<any> & { convention?: boolean }} scenario @param {boolean} own */
export function declaration(scenario, own) {
  const { name, turns, summary = "The application takes its turns.", needs = [] } = scenario ?? {};
  const plays = Object.values(turns ?? {});
  if (typeof name !== "string" || !turns || plays.some((it) => typeof it !== "function")) {
    throw new TypeError("a scenario needs a `name`, and `turns` with a function for each turn");
  }
  return { name, summary, needs, turns: Object.keys(turns), own, convention: scenario.convention };
}
