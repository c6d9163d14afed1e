// The checkpoints and pending writes that hold a log, and what a saver must give back for them.
// Each entry is in a record, and the record says what all the rest of its checkpoint has to be.
/** @import { Row } from "./transcript.mjs" */
import { randomUUID } from "node:crypto";
import { expect, shown, WrongAnswer } from "./answers.mjs";
import { builtInValues, KINDS, message } from "./messages/langgraph.mjs";
import * as standIns from "./stand-ins.mjs";
import { Note } from "./transcript.mjs";

/** @typedef {[string, any][]} Writes */

const RECORD = "record";
export const FIRST_STEP = -1;
/** Only tasks write it, and no checkpoint holds it, as with a `DeltaChannel`. */
export const DELTA_CHANNEL = "history";
/** What a task leaves that fails once and asks twice. The second question replaces the first. */
export const INTERRUPTIONS = /** @type {Writes} */ ([
  ["__interrupt__", { ask: "first" }],
  ["__error__", "it failed"],
  ["__resume__", ["yes"]],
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
  return [RECORD, "messages", "result", "count", "branch:to:tools", ...once];
}

/** The record holds the entry, so a message has only to differ from the others.
 * @param {Row} record */
function messages({ thread, position, hasBuiltIns }) {
  // The rarer values come with every kind, so that each reaches a checkpoint and a task's writes.
  const turns = Array.from({ length: hasBuiltIns ? KINDS.length : 1 }, (_, at) => position + at);
  return turns.map((turn) =>
    message(Note.of(thread, { id: turn }, { isElaborate: hasBuiltIns }), turn),
  );
}

/** @param {Row} record */
const result = (record) => (record.hasBuiltIns ? builtInValues() : { rows: [] });

/** @param {Row} record */
export const checkpoint = (record) => ({
  v: 4,
  id: record.id,
  ts: record.ts,
  channel_values: {
    [RECORD]: record,
    messages: messages(record),
    result: result(record),
    count: record.step,
    system: { prompt: ["Be brief."], scope: record.namespace },
    ...(record.step > FIRST_STEP && { documents: [{ title: "Manual", score: 0.5, read: false }] }),
    ...(record.step % 2 !== 0 && { "branch:to:tools": null }),
  },
  channel_versions: { ...record.versions },
  versions_seen: { __input__: {}, model: { count: record.versions?.count } },
});

/** @param {Row} record */
export function metadata({ step, run, parents }) {
  const source = step === FIRST_STEP ? "input" : "loop";
  const own = { tier: "pro", temperature: 0.5, isTrial: false };
  return { source, step, parents: { ...parents }, run_id: run, ...own };
}

/** @param {Row} record */
export const deltas = ({ position }) => [`${position}a`, `${position}b`];

/** @param {Row} record */
export const taskWrites = (record) =>
  /** @type {Writes} */ ([
    [RECORD, record],
    ["messages", messages(record)],
    ["result", result(record)],
    ["count", record.position],
    ["count", 1],
    ...deltas(record).map((it) => [DELTA_CHANNEL, it]),
    ...(record.hasBuiltIns ? [["__pregel_tasks", { node: "tools", args: builtInValues() }]] : []),
    ["branch:to:model", null],
  ]);

/** @param {any} saved */
export const standIn = (saved) => standIns.langgraph(saved.checkpoint.channel_values?.messages);

/** @param {any} saved @returns {any} */
export const recordOf = (saved) => saved.checkpoint.channel_values?.[RECORD] ?? standIn(saved);

/** @param {any} saved @returns {[string, string, any][]} */
const pendingWrites = (saved) => saved.pendingWrites ?? [];

/** @param {any} saved @returns {Row[]} */
export const taskRecords = (saved) =>
  pendingWrites(saved).flatMap(([, channel, value]) =>
    channel === RECORD ? value : (standIns.langgraph(value) ?? []),
  );

/** @param {any} config */
export function positionOf(config) {
  const { thread_id, checkpoint_ns = "", checkpoint_id } = config?.configurable ?? {};
  return config ? { thread_id, checkpoint_ns, checkpoint_id } : undefined;
}

/** Some savers turn a version that is a number into text. @param {any} versions @returns {any} */
function texts(versions) {
  if (typeof versions !== "object" || !versions) return versions?.toString();
  return Object.fromEntries(Object.entries(versions).map(([name, it]) => [name, texts(it)]));
}

/** A saver adds the config's metadata, and the keys that older formats had.
 * @param {string} call @param {Row} due @param {Row} [got] */
function expectAtLeast(call, due, got) {
  for (const name of Object.keys(due)) {
    const isVersions = ["channel_versions", "versions_seen"].includes(name);
    const [one, other] = [due[name], got?.[name]].map((it) => (isVersions ? texts(it) : it));
    expect(`${call}.${name}`, one, other);
  }
}

/** LangGraph takes a task that has any result for finished, so it needs all of them.
 * @param {string} call @param {any} saved @param {string} task */
function verifyTask(call, saved, task) {
  const own = pendingWrites(saved).filter(([id]) => id === task);
  const writes = /** @type {Writes} */ (own.map(([, name, value]) => [name, value]));
  const special = writes.filter(([name]) => name in SPECIAL);
  const results = writes.filter(([name]) => !(name in SPECIAL));
  if (results.length === 0 || standIns.langgraph(results[0][1])) return;
  const [[channel, record]] = results;
  expect(`${call}, the first channel`, RECORD, channel);
  expect(`${call}, its id`, record?.task, task);
  expect(`${call}, its checkpoint`, record.checkpoint, saved.checkpoint.id);
  expect(`${call}: writes`, taskWrites(record), results);
  const due = record.wasInterrupted ? SPECIAL : {};
  expect(`${call}: special channels`, Object.keys(due).sort(), special.map(([it]) => it).sort());
  expect(`${call}: writes`, due, Object.fromEntries(special));
}

/** Throws unless a checkpoint tuple is whole, and is of this thread and namespace.
 * @param {string} call @param {any} saved @param {string} thread @param {string} namespace */
export function verify(call, saved, thread, namespace) {
  try {
    verifyTuple(call, saved, thread, namespace);
  } catch (cause) {
    if (!(cause instanceof TypeError)) throw cause;
    const problem = `expected a CheckpointTuple as it was stored, got one that gives ${cause}`;
    throw new WrongAnswer(`${call}: ${problem}`);
  }
}

/** @param {string} call @param {any} saved @param {string} thread @param {string} namespace */
function verifyTuple(call, saved, thread, namespace) {
  const [record, state] = [recordOf(saved), `${call}.checkpoint.channel_values`];
  if (!record) {
    const channels = shown(saved.checkpoint.channel_values);
    throw new WrongAnswer(`${state}: expected the channel '${RECORD}' among them, got ${channels}`);
  }
  const own = positionOf(config(thread, namespace, saved.checkpoint.id));
  expect(`${call}.config`, own, positionOf(saved.config));
  const holder = positionOf(config(record.thread, record.namespace, record.id));
  expect(`${state} are those of another checkpoint: its config`, own, holder);
  if (!standIn(saved)) {
    expectAtLeast(`${call}.checkpoint`, checkpoint(record), saved.checkpoint);
    expectAtLeast(`${call}.metadata`, metadata(record), saved.metadata);
  }
  if (!record.earlier) {
    const parent = record.parent && config(thread, namespace, record.parent);
    expect(`${call}.parentConfig`, positionOf(parent), positionOf(saved.parentConfig));
  }
  for (const task of new Set(pendingWrites(saved).map(([it]) => it))) {
    verifyTask(`${call}.pendingWrites, of one task`, saved, task);
  }
}
