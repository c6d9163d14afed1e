/** @import { Adapter, Capability } from "./index.mjs" */

/** @type {Record<Capability, (keyof Adapter<unknown>)[]>} */
const METHODS = {
  lifecycle: ["create", "open"],
  listing: ["list"],
  delete: ["delete"],
  fork: ["fork"],
  "fork-at": ["forkAt"],
  transfer: ["import"],
  "log-file": ["locate"],
  checksums: [],
  server: ["destroy"],
  "atomic-commit": [],
  "checked-entries": [],
  verbatim: [],
  "exact-numbers": [],
  seq: [],
  "conditional-commit": ["commitIf"],
  values: ["value", "values"],
  "binary-values": [],
  lists: ["elements"],
  usage: ["usage", "totals"],
  projections: ["projection"],
  alarms: ["alarm"],
  scans: ["entry", "scan", "branch"],
  flush: ["flush"],
  ordered: [],
};

/** @param {string} field @param {string} value @param {string[]} allowed */
export function checkChoice(field, value, allowed) {
  if (!allowed.includes(value)) {
    throw new TypeError(`${field} is ${JSON.stringify(value)}; use one of: ${allowed.join(", ")}`);
  }
}

/**
 * The adapter's claims, with defaults filled in. Throws if it cannot serve them.
 * @param {Adapter<any, any>} adapter
 */
export function checkedClaims(adapter) {
  const { name, durability, writers = "one", capabilities = [], payloads = "values" } = adapter;
  if (typeof name !== "string") throw new TypeError("the adapter needs a name");
  checkChoice("durability", durability, ["none", "restart", "process", "power"]);
  checkChoice("writers", writers, ["one", "many"]);
  checkChoice("payloads", payloads, ["values", "text"]);

  /** @param {string} who @param {(keyof Adapter<unknown>)[]} methods */
  const checkMethods = (who, methods) => {
    const missing = methods.find((method) => typeof adapter[method] !== "function");
    if (missing) throw new TypeError(`${who} needs the method ${missing}(), which ${name} lacks`);
  };
  checkMethods("every adapter", ["connect", "commit", "entries"]);
  for (const capability of capabilities) {
    checkChoice("a capability", capability, Object.keys(METHODS));
    checkMethods(`the capability "${capability}"`, METHODS[capability]);
    if (payloads !== "text" && ["verbatim", "exact-numbers"].includes(capability)) {
      throw new TypeError(`the capability "${capability}" needs payloads: "text"`);
    }
  }
  return { name, durability, writers, capabilities };
}
