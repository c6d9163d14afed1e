// Compares a store's answer with what was due, and says how it differs in the framework's words.
import { inspect, isDeepStrictEqual } from "node:util";
import { RpcError } from "../rpc.mjs";

const WIDTH = 90;

/** The store's call succeeded, and gave what the framework cannot use. */
export class WrongAnswer extends RpcError {
  /** @param {string} message It starts with the call and the path to the value, up to a colon. */
  constructor(message) {
    const path = message.split(": ")[0].replace(/\(.*\)/s, "");
    const [call, ...names] = path.match(/[A-Za-z_]{2,}/g) ?? ["answer"];
    super(-32000, message, { kind: "io", wrong: [call, ...names.slice(-1)].join(" ") });
  }
}

/** @param {unknown} value */
function spelt(value) {
  const whole = { depth: 6, breakLength: Infinity, compact: true, maxStringLength: null };
  return value === undefined ? "nothing" : inspect(value, whole);
}

/** @param {unknown} value */
export function shown(value, start = 0) {
  const text = spelt(value);
  if (text.length <= WIDTH) return text;
  return `${start ? "…" : ""}${text.slice(start, start + WIDTH)}… (${text.length} characters)`;
}

/** @param {any} value @returns {string} */
const kindOf = (value) => value?._getType?.() ?? Object.prototype.toString.call(value);

/** @param {any} due @param {any} got @param {string} path
 * @returns {[string, unknown, unknown] | undefined} */
function difference(due, got, path) {
  if (due === got) return undefined;
  if (typeof due !== "object" || !due || kindOf(due) !== kindOf(got)) return [path, due, got];
  if (due instanceof Uint8Array) return Buffer.compare(due, got) ? [path, due, got] : undefined;
  if ([Date, Map, Set, RegExp].some((it) => due instanceof it)) {
    return isDeepStrictEqual(due, got) ? undefined : [path, due, got];
  }
  for (const name of new Set([...Object.keys(due), ...Object.keys(got)])) {
    // A LangChain message keeps its constructor's arguments beside its fields.
    if (due.lc_serializable && name.startsWith("lc_")) continue;
    const step = Array.isArray(due) ? `[${name}]` : `.${name}`;
    const found = difference(due[name], got[name], path + step);
    if (found) return found;
  }
  return undefined;
}

/** @param {unknown} due @param {unknown} got */
export const isSame = (due, got) => !difference(due, got, "");

/** Throws unless `got`, which is what the expression `call` gave, is all that was due.
 * @param {string} call @param {unknown} due @param {unknown} got */
export function expect(call, due, got) {
  const found = difference(due, got, call);
  if (!found) return;
  const [path, one, other] = found;
  const [left, right] = [spelt(one), spelt(other)];
  let common = 0;
  while (typeof one === "string" && common < left.length && left[common] === right[common])
    common++;
  const start = Math.max(common - WIDTH / 3, 0);
  throw new WrongAnswer(`${path}: expected ${shown(one, start)}, got ${shown(other, start)}`);
}
