// A value as lines of text, which are equal in any two processes that saw equal values.
import { createHash } from "node:crypto";
import { inspect } from "node:util";

const WIDTH = 90;
const MADE_UP = /[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}/g;
const WHOLE = { depth: null, breakLength: Infinity, maxArrayLength: null, maxStringLength: null };

/** The value on one line, with a checksum in place of a long one's end. @param {unknown} value */
export function text(value) {
  const spelt = inspect(value, { ...WHOLE, compact: true, sorted: true });
  const whole = spelt.replace(MADE_UP, "<id>");
  if (whole.length <= WIDTH) return whole;
  const checksum = createHash("sha256").update(whole).digest("hex").slice(0, 8);
  const start = [...whole.slice(0, 2 * WIDTH)].slice(0, WIDTH).join("");
  return `${start}… (${whole.length} characters), checksum ${checksum}`;
}

/** @param {any} value @returns {string | undefined} Its text, if it has no parts. */
function leaf(value) {
  if (value === undefined) return "nothing";
  if (value instanceof Uint8Array) return `the bytes ${text(Buffer.from(value).toString("hex"))}`;
  if (value instanceof Error) return text(String(value));
  if (value instanceof URL) return `the URL ${text(value.href)}`;
  const isWhole = [Date, RegExp, Set].some((it) => value instanceof it);
  return isWhole || typeof value !== "object" || !value ? text(value) : undefined;
}

/** @param {any} value @returns {[kind: string, parts: [step: string, part: unknown][]]} */
function partsOf(value) {
  if (Array.isArray(value)) {
    return [`${value.length} items`, value.map((item, at) => [`[${at}]`, item])];
  }
  const isMap = value instanceof Map;
  /** @type {[string, unknown][]} */
  const parts = [];
  for (const [key, part] of isMap ? value : Object.entries(value)) {
    // JSON has no `undefined`, and a LangChain message keeps its arguments beside its fields.
    if (part === undefined || (value.lc_serializable && key.startsWith("lc_"))) continue;
    parts.push([!isMap && /^[A-Za-z_]\w*$/.test(key) ? `.${key}` : `[${text(key)}]`, part]);
  }
  const name = Object.getPrototypeOf(value)?.constructor?.name ?? "Object";
  parts.sort(([one], [other]) => Number(one > other) - Number(one < other));
  return [name === "Object" ? "an object" : `a ${name}`, parts];
}

/**
 * The path to each part of the value, with that part as text.
 * @param {string} path @param {unknown} value @param {unknown[]} [outer] What the value is within.
 * @returns {Generator<[string, string]>}
 */
export function* rows(path, value, outer = []) {
  const whole = outer.includes(value) ? "a circular reference" : leaf(value);
  if (whole !== undefined) return yield [path, whole];
  const [kind, parts] = partsOf(value);
  yield [path, kind];
  for (const [step, part] of parts) yield* rows(path + step, part, [...outer, value]);
}
