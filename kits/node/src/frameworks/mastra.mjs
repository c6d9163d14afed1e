// Mastra's memory storage. A session is a thread, and an entry is a message with one tool result.
/** @import { Entry, Meta } from "../index.mjs" */
import { createHash } from "node:crypto";
import { StoreError } from "../errors.mjs";
import { bind } from "./binding.mjs";

const resourceId = "user";
const PAGE = 100;
const OLDEST_FIRST = { field: "createdAt", direction: "ASC" };
const NEWEST_FIRST = { field: "createdAt", direction: "DESC" };
/** Metadata that `copyThread` adds. */
const LINEAGE = "clone";

/** Mastra finds a message by its id alone. @param {string} thread @param {string} id */
const messageId = (thread, id) =>
  createHash("sha256")
    .update(JSON.stringify([thread, id]))
    .digest("hex")
    .slice(0, 32);

/** @param {Entry} entry */
function content({ id, parent, type, payload }) {
  const call = { toolCallId: id, toolName: type, args: { parent }, result: { payload } };
  const toolInvocation = { state: "result", ...call };
  return { format: 2, parts: [{ type: "tool-invocation", toolInvocation }] };
}

/** @param {any} message @returns {Entry} */
function entry(message) {
  const { toolCallId, toolName, args, result } = message.content.parts[0].toolInvocation;
  return { id: toolCallId, parent: args.parent, type: toolName, payload: result.payload };
}

/** @param {any} thread @returns {Meta} */
const meta = ({ id, metadata }) => ({ id, forkedFrom: metadata?.[LINEAGE]?.sourceThreadId });

/** @param {any} store @param {string} threadId */
function findThread(store, threadId) {
  if (!threadId.trim()) throw new StoreError("invalid", "Mastra takes a blank id for none");
  return store.getThreadById({ threadId });
}

/** @param {any} store @param {string} threadId */
async function thread(store, threadId) {
  const found = await findThread(store, threadId);
  if (!found) throw new StoreError("not_found", `no thread ${threadId}`);
  return found;
}

/** @param {any} store @param {string} threadId @param {number} [last] @returns {Promise<any[]>} */
async function messages(store, threadId, last) {
  await thread(store, threadId);
  const page = { perPage: last ?? false, orderBy: last ? NEWEST_FIRST : OLDEST_FIRST };
  const found = (await store.listMessages({ threadId, resourceId, ...page })).messages;
  return last ? found.toReversed() : found;
}

/** The message of an entry, and those after it. @param {any} store @param {string[]} where */
async function from(store, ...[threadId = "", id]) {
  const all = await messages(store, threadId);
  const position = all.findIndex((it) => entry(it).id === id);
  if (position < 0) throw new StoreError("not_found", `no entry ${id}`);
  return all.slice(position);
}

/** The base class has these methods too, and they only throw. @param {string[]} methods */
const overrides =
  (...methods) =>
  (/** @type {any} */ store) => {
    let base = Object.getPrototypeOf(store);
    while (base && base.constructor.name !== "MemoryStorage") base = Object.getPrototypeOf(base);
    return methods.some((name) => store[name] && store[name] !== base?.[name]);
  };

export const serve = bind(
  {
    tested: "@mastra/core 1.85.0",
    kind: "MemoryStorage",
    methods: ["getThreadById", "saveThread", "listThreads", "listMessages", "saveMessages"],
    async unwrap(made) {
      await made?.init?.();
      return made?.getStore ? made.getStore("memory") : made;
    },
  },
  {
    // The agent stamps messages with its own clock, by which stores order them.
    capabilities: [
      "lifecycle",
      "listing",
      "delete",
      "fork",
      "recent",
      "update",
      "rewind",
      "metadata",
      "single-writer-sessions",
    ],
    prepare: (connection) => connection.store(),
    async create(store, id) {
      const [createdAt, updatedAt] = [new Date(), new Date()];
      const fresh = { id, resourceId, title: "New thread", metadata: {}, createdAt, updatedAt };
      return meta((await findThread(store, id)) ?? (await store.saveThread({ thread: fresh })));
    },
    open: async (store, id) => meta(await thread(store, id)),
    async list(store) {
      const sessions = [];
      for (let page = 0, hasMore = true; hasMore; page++) {
        const listed = await store.listThreads({ filter: { resourceId }, page, perPage: PAGE });
        sessions.push(...listed.threads.map(meta));
        hasMore = listed.hasMore;
      }
      return sessions;
    },
    delete: (store, threadId) => store.deleteThread({ threadId }),
    async fork(store, sourceThreadId, newThreadId) {
      await thread(store, sourceThreadId);
      if (await findThread(store, newThreadId)) throw new StoreError("already_exists");
      return meta((await store.cloneThread({ sourceThreadId, newThreadId })).thread);
    },
    async commit(store, threadId, writes) {
      // As `MessageList` does, each message is stamped at least a millisecond after the one before.
      const [latest] = await messages(store, threadId, 1);
      const first = Math.max(Date.now(), new Date(latest?.createdAt ?? 0).getTime() + 1);
      const saved = writes.map((write, position) => ({
        id: messageId(threadId, write.id),
        role: "assistant",
        createdAt: new Date(first + position),
        content: content(write),
        threadId,
        resourceId,
      }));
      if (saved.length > 0) await store.saveMessages({ messages: saved });
    },
    entries: async (store, threadId) => (await messages(store, threadId)).map(entry),
    recent: async (store, threadId, last) => (await messages(store, threadId, last)).map(entry),
    async update(store, threadId, id, payload) {
      const [found] = await from(store, threadId, id);
      const [message] = (await store.listMessagesById({ messageIds: [found.id] })).messages;
      const changed = { id: message.id, content: content({ ...entry(message), payload }) };
      await store.updateMessages({ messages: [changed] });
    },
    async rewind(store, threadId, to) {
      const [, ...later] = await from(store, threadId, to);
      if (later.length > 0) await store.deleteMessages(later.map((message) => message.id));
    },
    async annotate(store, id, fields) {
      const { title, metadata } = await thread(store, id);
      await store.updateThread({ id, title, metadata: { ...metadata, ...fields } });
    },
    async metadata(store, id) {
      const fields = Object.entries((await thread(store, id)).metadata ?? {});
      // An update can only merge, so a field that was removed is null.
      return Object.fromEntries(fields.filter(([name, it]) => it !== null && name !== LINEAGE));
    },
  },
  { fork: overrides("copyThread", "cloneThread"), rewind: overrides("deleteMessages") },
);
