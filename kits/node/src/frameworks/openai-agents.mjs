// Sessions of the OpenAI Agents SDK.
/** @import { Entry } from "../index.mjs" */
/** @import { Connection } from "./binding.mjs" */
import { randomUUID } from "node:crypto";
import { StoreError } from "../errors.mjs";
import { bind, fieldsOf } from "./binding.mjs";

/** @param {Entry} entry */
function item(entry) {
  return { type: "message", role: "user", content: entry.id, providerData: fieldsOf(entry) };
}

/** @param {any} item @returns {Entry} */
const entry = (item) => item.providerData;

/** The items up to and including an entry, and the rest. @param {any} store @param {string} id */
async function split(store, id) {
  const items = await store.getItems();
  const end = items.findIndex((/** @type {unknown} */ it) => entry(it).id === id) + 1;
  if (end === 0) throw new StoreError("not_found", `no entry ${id}`);
  return [items.slice(0, end), items.slice(end)];
}

/** An edit reads and then writes, which only a lone writer can do safely. @param {string} method */
const has = (method) => async (/** @type {Connection} */ connection) =>
  connection.isAlone && typeof (await connection.store("first"))[method] === "function";

export const serve = bind(
  {
    tested: "@openai/agents-core 0.20.0",
    kind: "Session",
    methods: ["getItems", "addItems", "popItem", "clearSession"],
  },
  {
    capabilities: ["delete", "pop", "recent", "rewind", "compact"],
    async commit(connection, session, writes) {
      if (writes.length > 0) await (await connection.store(session)).addItems(writes.map(item));
    },
    entries: async (connection, session) =>
      (await (await connection.store(session)).getItems()).map(entry),
    recent: async (connection, session, last) =>
      (await (await connection.store(session)).getItems(last)).map(entry),
    async pop(connection, session) {
      const popped = await (await connection.store(session)).popItem();
      return popped && entry(popped);
    },
    delete: async (connection, session) => (await connection.store(session)).clearSession(),
    async rewind(connection, session, to) {
      const store = await connection.store(session);
      const [, expectedSuffix] = await split(store, to);
      const transaction = { type: "replace_suffix", expectedSuffix, replacement: [] };
      await store.applyHistoryTransaction({ operationId: randomUUID(), transaction });
    },
    async compact(connection, session, through, entries) {
      const store = await connection.store(session);
      const [, later] = await split(store, through);
      await store.replaceHistoryWithCompaction([...entries.map(item), ...later]);
    },
  },
  { rewind: has("applyHistoryTransaction"), compact: has("replaceHistoryWithCompaction") },
);
