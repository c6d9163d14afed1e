/** @import { Adapter } from "./index.mjs" */
import { CAPABILITIES, OPERATIONS } from "./operations.mjs";

/** The kit stands in for these where an adapter has none. */
const OPTIONAL = ["disconnect", "export"];

/** @param {string | null} capability @returns {(keyof Adapter<unknown>)[]} */
function methodsOf(capability) {
  if (capability === "server") return ["destroy"];
  const names = OPERATIONS.filter((it) => it.capability === capability).map((it) => it.name);
  return names.filter((name) => !OPTIONAL.includes(name));
}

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
  checkMethods("every adapter", ["connect", ...methodsOf(null)]);
  for (const capability of capabilities) {
    checkChoice("a capability", capability, CAPABILITIES);
    checkMethods(`the capability "${capability}"`, methodsOf(capability));
    if (payloads !== "text" && ["verbatim", "exact-numbers"].includes(capability)) {
      throw new TypeError(`the capability "${capability}" needs payloads: "text"`);
    }
  }
  return { name, durability, writers, capabilities };
}
