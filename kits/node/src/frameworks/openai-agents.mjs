// Sessions of the OpenAI Agents SDK.
/** @import { Entry } from "../index.mjs" */
/** @import { Connection } from "./binding.mjs" */
/** @import { Row } from "./transcript.mjs" */
import { randomUUID } from "node:crypto";
import { StoreError } from "../errors.mjs";
import { isSame, WrongAnswer } from "./answers.mjs";
import { bind } from "./binding.mjs";
import { compaction, comparable, item, repeat, replayed } from "./messages/openai-agents.mjs";
import { stage } from "./scenarios/openai-agents.mjs";
import * as standIns from "./stand-ins.mjs";
import { fieldsOf, Note, roleOf, tail, verifiedNote } from "./transcript.mjs";

/** The items that come before an entry's own. @param {Row} data A note's. @returns {Row[]} */
const prelude = ({ entry, isSummary, isStandIn }) => [
  ...(isSummary ? [compaction()] : []),
  ...(roleOf(entry) === "user" && !isStandIn ? [repeat(), repeat()] : []),
];

/** @param {string} session @param {Entry} entry @param {Row} [stamps] */
function itemsFor(session, entry, stamps) {
  const note = Note.of(session, fieldsOf(entry), stamps);
  return [...prelude(note.data), item(note)];
}

/** @param {any} store @param {string} call @param {Row} stored */
function noteOf(store, call, stored) {
  const isAside = [repeat(), compaction()].some((it) => isSame(...comparable(store, it, stored)));
  if (isAside) return undefined;
  const entry = standIns.openaiAgents(stored);
  if (entry) return new Note({ entry, isStandIn: true });
  return verifiedNote(call, stored, (note) => comparable(store, item(note), stored));
}

/** @param {any} store @param {Row[]} items @param {number} [limit] @returns {Entry[]} */
function entriesOf(store, items, limit) {
  const call = `getItems(${limit ?? ""})`;
  return items.flatMap((stored, at) => {
    const note = noteOf(store, `${call}[${at}]`, stored);
    for (const [back, due] of (note ? prelude(note.data) : []).reverse().entries()) {
      const got = items[at - 1 - back];
      if (got ? !isSame(...comparable(store, due, got)) : !limit) {
        const problem = `expected ${JSON.stringify(due)} ${back + 1} before [${at}]`;
        throw new WrongAnswer(`${call}: ${problem}, got ${JSON.stringify(got) ?? "nothing"}`);
      }
    }
    return note?.entry ?? [];
  });
}

/** The items after an entry. @param {any} store @param {string} id */
async function after(store, id) {
  const items = replayed(await store.getItems());
  const end = items.findIndex((it, at) => noteOf(store, `getItems()[${at}]`, it)?.entry.id === id);
  if (end < 0) throw new StoreError("not_found", `no entry ${id}`);
  return items.slice(end + 1);
}

/** An edit reads and then writes, which only a lone writer can do safely. @param {string} method */
const has = (method) => async (/** @type {Connection} */ connection) =>
  typeof (await connection.store("first"))[method] === "function" && connection.isAlone;

export const binding = bind(
  {
    name: "@openai/agents-core",
    tested: "0.20.0",
    oldest: "0.3.0",
    kind: "Session",
    methods: ["getItems", "addItems", "popItem", "clearSession"],
    stage,
  },
  {
    capabilities: ["delete", "pop", "recent", "rewind", "compact"],
    async commit(connection, session, writes) {
      const items = writes.flatMap((/** @type {Entry} */ it) => itemsFor(session, it));
      if (items.length > 0) await (await connection.store(session)).addItems(items);
    },
    async read(connection, session, last) {
      const store = await connection.store(session);
      if (!last) return entriesOf(store, replayed(await store.getItems()));
      const read = async (/** @type {number} */ limit) => replayed(await store.getItems(limit));
      return tail(last, read, (items, limit) => entriesOf(store, items, limit));
    },
    async pop(connection, session) {
      const store = await connection.store(session);
      for (let popped = await store.popItem(); popped; popped = await store.popItem()) {
        const note = noteOf(store, "popItem()", popped);
        if (note) return note.entry;
        if (popped.type !== "compaction") continue;
        // Without it, what the store has kept of the earlier history would count again.
        await store.addItems([popped]);
        break;
      }
      return null;
    },
    delete: async (connection, session) => (await connection.store(session)).clearSession(),
    async rewind(connection, session, to) {
      const store = await connection.store(session);
      const expectedSuffix = await after(store, to);
      const transaction = { type: "replace_suffix", expectedSuffix, replacement: [] };
      await store.applyHistoryTransaction({ operationId: randomUUID(), transaction });
    },
    async compact(connection, session, through, [first, ...others]) {
      const store = await connection.store(session);
      await store.replaceHistoryWithCompaction([
        ...(first ? itemsFor(session, first, { isSummary: true }) : [compaction()]),
        ...others.flatMap((it) => itemsFor(session, it)),
        ...(await after(store, through)),
      ]);
    },
  },
  { rewind: has("applyHistoryTransaction"), compact: has("replaceHistoryWithCompaction") },
);
