// Mastra's memory storage. A session is a thread of one of two resources, and an entry is a message.
/** @import { Entry, Meta } from "../index.mjs" */
/** @import { Row } from "./transcript.mjs" */
import { createHash, randomUUID } from "node:crypto";
import { StoreError } from "../errors.mjs";
import { expect } from "./answers.mjs";
import { bind } from "./binding.mjs";
import { body, draft, isDraft, kindFor } from "./messages/mastra.mjs";
import { stage } from "./scenarios/mastra.mjs";
import * as standIns from "./stand-ins.mjs";
import { fieldsOf, Note, roleOf, tail, verifiedNote } from "./transcript.mjs";

/** @typedef {{ id: string, resourceId: string }} Thread */

const RESOURCES = ["ann", "bob"];
const TITLE = "New thread";
const PAGE = 100;
const OLDEST_FIRST = { field: "createdAt", direction: "ASC" };
const NEWEST_FIRST = { field: "createdAt", direction: "DESC" };
/** Metadata that `copyThread` adds. */
const LINEAGE = "clone";

/** @param {string} threadId */
const resourceOf = (threadId) => RESOURCES[createHash("sha256").update(threadId).digest()[0] % 2];

/** A stored thread's id and resource, as they are due. @param {string} id @param {Row} found */
const owned = (id, { resourceId }) => ({
  id,
  resourceId: resourceId === standIns.RESOURCE ? resourceId : resourceOf(id),
});

/** @param {Thread} thread @param {Note} note @param {Row} [own] */
function message({ id, resourceId }, note, own = body(note)) {
  const where = { threadId: id, resourceId };
  return { id: note.id(""), ...where, createdAt: new Date(note.data.at), ...own };
}

/** A copy of a thread has new ids, and a store may add its own columns, such as `type`.
 * @param {string} call @param {any} thread @param {Row} stored */
function noteOf(call, thread, stored) {
  if (isDraft(stored)) return undefined;
  const entry = standIns.mastra(stored);
  if (entry) return new Note({ entry });
  return verifiedNote(call, stored, (note) => {
    /** @type {Row} */
    const due = message(thread, note);
    if (thread.metadata?.[LINEAGE]) due.id = stored.id;
    return [due, Object.fromEntries(Object.keys(due).map((name) => [name, stored[name]]))];
  });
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

/** @param {any} store @param {Thread} thread @param {number} [last] @returns {Promise<Row[]>} */
async function messages(store, { id: threadId, resourceId }, last) {
  const page = { perPage: last ?? false, orderBy: last ? NEWEST_FIRST : OLDEST_FIRST };
  const found = (await store.listMessages({ threadId, resourceId, ...page })).messages;
  return last ? found.toReversed() : found;
}

/** @param {any} store @param {string} id @param {number} [last] @returns {Promise<Entry[]>} */
async function read(store, id, last) {
  // Its id is judged by `open`.
  const found = { ...(await thread(store, id)), id };
  const own = { resourceId: resourceOf(id), title: TITLE };
  if (found.resourceId !== standIns.RESOURCE) {
    expect("getThreadById()", own, { resourceId: found.resourceId, title: found.title });
  }
  /** @param {Row[]} stored @param {number} [perPage] */
  const toEntries = (stored, perPage) => {
    const call = `listMessages({ perPage: ${perPage ?? false} }).messages`;
    const ids = stored.map((it) => it.id);
    expect(`${call}, each id once`, [...new Set(ids)], ids);
    return stored.flatMap((it, at) => noteOf(`${call}[${at}]`, found, it)?.entry ?? []);
  };
  if (last) return tail(last, (limit) => messages(store, found, limit), toEntries);
  const entries = toEntries(await messages(store, found));
  if (entries.some((it) => roleOf(it) === "user")) {
    const [resourceId] = RESOURCES.filter((it) => it !== found.resourceId);
    const ids = (await messages(store, { id, resourceId })).map((it) => it.id);
    expect("listMessages({ resourceId: another's }).messages: ids", [], ids);
  }
  return entries;
}

/** The message of an entry, and those after it. @param {any} store @param {string[]} where */
async function from(store, ...[threadId = "", id]) {
  const all = await messages(store, owned(threadId, await thread(store, threadId)));
  const position = all.findIndex((it) => (standIns.mastra(it) ?? Note.in(it)?.entry)?.id === id);
  if (position < 0) throw new StoreError("not_found", `no entry ${id}`);
  return all.slice(position);
}

/** A message's content with another payload. @param {Row} stored @param {Entry["payload"]} payload */
function changed(stored, payload) {
  const standIn = standIns.mastra(stored);
  if (standIn) return standIns.mastraContent({ ...standIn, payload });
  const { data, entry } = /** @type {Note} */ (Note.in(stored));
  return body(new Note({ ...data, entry: { ...entry, payload } })).content;
}

/**
 * Pages through messages that share a time, as those of one batch may, while some are edited. They
 * are in a thread of their own, under a resource that is not listed.
 * @param {any} store
 */
async function pageThroughTies(store) {
  const [threadId, resourceId, createdAt, perPage] = [randomUUID(), "carl", new Date(), 50];
  const times = { createdAt, updatedAt: createdAt };
  await store.saveThread({
    thread: { id: threadId, resourceId, title: TITLE, metadata: {}, ...times },
  });
  const content = (/** @type {string} */ text) => ({ format: 2, parts: [{ type: "text", text }] });
  const ids = Array.from({ length: 3 * perPage }, () => randomUUID());
  const own = { threadId, resourceId, createdAt, role: "user", content: content("Saved.") };
  await store.saveMessages({ messages: ids.map((id) => ({ id, ...own })) });
  const seen = new Set();
  for (const page of [0, 1, 2]) {
    const { messages: found } = await store.listMessages({ threadId, resourceId, page, perPage });
    for (const { id } of found) seen.add(id);
    const edits = found
      .slice(0, 1)
      .map((/** @type {Row} */ { id }) => ({ id, content: content("Edited.") }));
    await store.updateMessages({ messages: edits });
  }
  await store.deleteThread({ threadId });
  const call = `listMessages({ page, perPage: ${perPage} }), over messages of one time, distinct`;
  expect(call, ids.length, ids.filter((id) => seen.has(id)).length);
}

/** The base class has these methods too, and they only throw. @param {string[]} methods */
const overrides =
  (...methods) =>
  (/** @type {any} */ store) => {
    let base = Object.getPrototypeOf(store);
    while (base && base.constructor.name !== "MemoryStorage") base = Object.getPrototypeOf(base);
    return methods.some((name) => store[name] && store[name] !== base?.[name]);
  };

export const binding = bind(
  {
    name: "@mastra/core",
    tested: "1.85.0",
    oldest: "1.0.0",
    kind: "MemoryStorage",
    methods: ["getThreadById", "saveThread", "listThreads", "listMessages", "saveMessages"],
    stage,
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
      const fresh = {
        id,
        resourceId: resourceOf(id),
        title: TITLE,
        metadata: {},
        createdAt,
        updatedAt,
      };
      return meta((await findThread(store, id)) ?? (await store.saveThread({ thread: fresh })));
    },
    open: async (store, id) => meta(await thread(store, id)),
    async list(store) {
      const sessions = [];
      for (const resourceId of [...RESOURCES, standIns.RESOURCE]) {
        for (let page = 0, hasMore = true; hasMore; page++) {
          const listed = await store.listThreads({ filter: { resourceId }, page, perPage: PAGE });
          for (const [at, it] of listed.threads.entries()) {
            const call = `listThreads({ filter: { resourceId } }).threads[${at}].resourceId`;
            expect(call, resourceId, it.resourceId);
            sessions.push(meta(it));
          }
          hasMore = listed.hasMore;
        }
      }
      return sessions;
    },
    delete: (store, threadId) => store.deleteThread({ threadId }),
    async fork(store, sourceThreadId, newThreadId) {
      const source = await thread(store, sourceThreadId);
      if (await findThread(store, newThreadId)) throw new StoreError("already_exists");
      const own = { resourceId: owned(newThreadId, source).resourceId, title: TITLE };
      return meta((await store.cloneThread({ sourceThreadId, newThreadId, ...own })).thread);
    },
    async commit(store, threadId, writes) {
      const target = owned(threadId, await thread(store, threadId));
      // As `MessageList` does, each message is stamped at least a millisecond after the one before.
      const [latest] = await messages(store, target, 1);
      const first = Math.max(Date.now(), new Date(latest?.createdAt ?? 0).getTime() + 1);
      const saved = [];
      for (const [position, write] of writes.entries()) {
        const note = Note.of(threadId, fieldsOf(write), { at: first + position });
        note.data.kind = kindFor(note);
        if (roleOf(write) === "tool") {
          await store.saveMessages({ messages: [message(target, note, draft(note))] });
        }
        if (roleOf(write) === "assistant" && write.payload.calls) await pageThroughTies(store);
        saved.push(message(target, note));
      }
      if (saved.length > 0) await store.saveMessages({ messages: saved });
    },
    read,
    async update(store, threadId, id, payload) {
      const [found] = await from(store, threadId, id);
      const [stored] = (await store.listMessagesById({ messageIds: [found.id] })).messages;
      const call = "listMessagesById().messages[0]";
      expect(call, found, stored && { ...found, id: stored.id, content: stored.content });
      const content = changed(found, payload);
      await store.updateMessages({ messages: [{ id: found.id, content }] });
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
