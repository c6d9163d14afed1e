// Mastra's stores.
import { spawn } from "node:child_process";
import { once } from "node:events";

const then = new Date("2025-01-01");
const thread = {
  id: "t",
  resourceId: "r",
  title: "",
  metadata: {},
  createdAt: then,
  updatedAt: then,
};
const content = (text) => ({ format: 2, parts: [{ type: "text", text }] });
const message = (id) => ({
  id,
  threadId: "t",
  resourceId: "r",
  role: "user",
  type: "v2",
  createdAt: then,
  content: content(id),
});

async function libsql() {
  const { LibSQLStore } = await import("@mastra/libsql");
  const store = new LibSQLStore({ id: "store", url: "file:db" });
  await store.init();
  return store;
}

export async function mastra_4564() {
  const store = await libsql();
  await store.saveThread({ thread });
  await store.saveMessages({ messages: [message("m")], format: "v2" });
  const { updatedAt } = await store.getThreadById({ threadId: "t" });
  return [new Date(updatedAt) > then ? "moved" : "as before", "moved"];
}

// After a transaction, a write must still wait out another process's short lock.
export async function mastra_17630() {
  const memory = await (await libsql()).getStore("memory");
  await memory.saveThread({ thread });
  await memory.saveMessages({ messages: [message("a"), message("b")] });
  await memory.deleteMessages(["a"]);
  const hold = `const db = new (require("node:sqlite").DatabaseSync)("db");
    db.exec("BEGIN IMMEDIATE"); console.log(); setTimeout(() => db.close(), 1000);`;
  await once(spawn(process.execPath, ["-e", hold]).stdout, "data");
  try {
    await memory.saveMessages({ messages: [message("c")] });
  } catch (error) {
    if (!/SQLITE_BUSY/.test(error.message)) throw error;
    return [error.message, "saved"];
  }
  return ["saved", "saved"];
}

export async function mastra_24237() {
  const { MemoryPG } = await import("@mastra/pg");
  const memory = new MemoryPG({
    connectionString: process.env.POSTGRES_URL,
    schemaName: `s${Date.now()}`,
  });
  await memory.init();
  await memory.saveThread({ thread });
  await memory.saveMessages({ messages: Array.from({ length: 120 }, (_, n) => message(`m${n}`)) });
  const seen = new Set();
  for (const page of [0, 1, 2]) {
    const { messages } = await memory.listMessages({ threadId: "t", page, perPage: 40 });
    for (const { id } of messages) seen.add(id);
    await memory.updateMessages({ messages: [{ id: messages[0].id, content: content("edited") }] });
  }
  return [seen.size, 120];
}
