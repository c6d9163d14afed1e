// The checkpoints and pending writes that hold a log, and what a saver must give back for them.
// Each entry is in a record, and the record says what all the rest of its checkpoint has to be.
import { randomUUID } from "node:crypto";
import { isDeepStrictEqual } from "node:util";

/** @typedef {Record<string, any>} Row */

export const FIRST_STEP = -1;
/** Only tasks write it, and no checkpoint holds it, as with a `DeltaChannel`. */
export const DELTA_CHANNEL = "history";
/** What a task leaves that fails once and asks twice. The second question replaces the first. */
export const INTERRUPTIONS = /** @type {[string, unknown][]} */ ([
  ["__interrupt__", { ask: "first" }],
  ["__error__", "it failed"],
  ["__interrupt__", { ask: "second" }],
]);
const SPECIAL = Object.fromEntries(INTERRUPTIONS);
const GREGORIAN_TO_UNIX = 122_192_928_000_000_000n;

/** A UUID of version 6, which sorts by its time. @param {string} [after] */
export function checkpointId(after = "0") {
  const earlier = BigInt(`0x${after.slice(0, 13).replace("-", "")}${after.slice(15, 18)}`);
  const now = BigInt(Date.now()) * 10_000n + GREGORIAN_TO_UNIX;
  const time = (now > earlier ? now : earlier + 1n).toString(16).padStart(15, "0");
  return `${time.slice(0, 8)}-${time.slice(8, 12)}-6${time.slice(12)}${randomUUID().slice(18)}`;
}

/** @param {string} thread @param {string} namespace @param {string | null} [id] */
export function config(thread, namespace, id) {
  const position = id ? { checkpoint_id: id } : {};
  return { configurable: { thread_id: thread, checkpoint_ns: namespace, ...position } };
}

/** `system` is set once, `documents` first appears later, and the branch comes and goes.
 * @param {number} step */
export function changedChannels(step) {
  const once = { [FIRST_STEP]: ["system"], [FIRST_STEP + 1]: ["documents"] }[step] ?? [];
  return ["messages", "count", "branch:to:tools", ...once];
}

/** @param {Row} record */
const otherValues = ({ step, namespace }) => ({
  count: step,
  system: { prompt: ["Be brief."], scope: namespace },
  ...(step > FIRST_STEP && { documents: [{ title: "Manual", score: 0.5, read: false }] }),
  ...(step % 2 !== 0 && { "branch:to:tools": null }),
});

/** @param {Row} record */
export const checkpoint = (record) => ({
  v: 4,
  id: record.id,
  ts: new Date().toISOString(),
  channel_values: { messages: [record], ...otherValues(record) },
  channel_versions: { ...record.versions },
  versions_seen: { __input__: {}, model: { count: record.versions.count } },
});

/** @param {Row} record */
export function metadata({ step, run }) {
  const source = step === FIRST_STEP ? "input" : "loop";
  return { source, step, parents: {}, run_id: run, tier: "pro" };
}

/** @param {Row} record @returns {[string, unknown][]} */
export const taskWrites = (record) => [
  ["messages", [record]],
  ["count", record.position],
  ["count", 1],
  [DELTA_CHANNEL, record.position],
  ["branch:to:model", null],
];

/** @param {any} saved @returns {Row | undefined} */
export const recordOf = (saved) => saved.checkpoint.channel_values.messages?.[0];

/** @param {any} saved @returns {[string, string, any][]} */
const pendingWrites = (saved) => saved.pendingWrites ?? [];

/** @param {any} saved @returns {Row[]} */
export const taskRecords = (saved) =>
  pendingWrites(saved).flatMap(([, channel, value]) => (channel === "messages" ? value : []));

/** @param {any} config */
export function positionOf(config) {
  const { thread_id, checkpoint_ns = "", checkpoint_id } = config?.configurable ?? {};
  return config ? [thread_id, checkpoint_ns, checkpoint_id] : null;
}

/** Compares as JSON, since a saver may make objects with another prototype.
 * @param {unknown} one @param {unknown} other */
export function same(one, other) {
  const [left, right] = [one, other].map((it) => JSON.parse(JSON.stringify(it ?? null)));
  return isDeepStrictEqual(left, right);
}

/** Some savers turn a version that is a number into text. @param {Row} versions @returns {Row} */
function texts(versions = {}) {
  const text = (/** @type {any} */ it) => (typeof it === "object" ? texts(it) : String(it));
  return Object.fromEntries(Object.entries(versions).map(([name, it]) => [name, text(it)]));
}

/** LangGraph takes a task that has any result for finished, so it needs all of them.
 * @param {any} saved @param {string} task */
function isWhole(saved, task) {
  const writes = pendingWrites(saved).flatMap(([own, name, value]) =>
    own === task ? [/** @type {const} */ ([name, value])] : [],
  );
  const special = writes.filter(([name]) => name in SPECIAL);
  const [first, ...results] = writes.filter(([name]) => !(name in SPECIAL));
  if (first?.[0] !== "messages") return !first;
  const [record] = first[1];
  const due = record.wasInterrupted ? SPECIAL : {};
  return (
    same([record.task, record.checkpoint], [task, saved.checkpoint.id]) &&
    same([special.length, Object.fromEntries(special)], [Object.keys(due).length, due]) &&
    same(results, taskWrites(record).slice(1))
  );
}

/** What is wrong with a checkpoint tuple that was asked for in this thread and namespace.
 * @param {any} saved @param {string} thread @param {string} namespace @returns {string[]} */
export function faults(saved, thread, namespace) {
  const record = recordOf(saved);
  if (!record) return ["a checkpoint has lost a channel"];
  const [due, got] = [checkpoint(record), saved.checkpoint];
  const others = { ...got.channel_values, messages: undefined };
  const parent = record.parent && [thread, namespace, record.parent];
  const holds = {
    "thread or namespace": record.thread === thread && record.namespace === namespace,
    channel_values: same(others, otherValues(record)) && got.id === due.id,
    "v or ts": got.v === due.v && Boolean(got.ts),
    config: same(positionOf(saved.config), [thread, namespace, due.id]),
    parentConfig: same(positionOf(saved.parentConfig), parent),
    metadata: same({ ...saved.metadata, ...metadata(record) }, saved.metadata),
    pendingWrites: pendingWrites(saved).every(([task]) => isWhole(saved, task)),
    channel_versions: same(texts(got.channel_versions), texts(due.channel_versions)),
    versions_seen: same(texts(got.versions_seen), texts(due.versions_seen)),
  };
  const wrong = Object.entries(holds).filter(([, it]) => !it);
  return wrong.map(([name]) => `a checkpoint has the wrong ${name}`);
}
