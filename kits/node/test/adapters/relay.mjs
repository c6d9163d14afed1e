// Passes every method of the kit on to the built-in memory store, which has most capabilities.
import { StoreError, serve } from "../../src/index.mjs";
import { binary, start } from "../client.mjs";

const memory = start(binary, "serve", "memory");

async function ask(method, params) {
  const { result, error } = await memory.request(method, params);
  if (error) throw new StoreError(error.data.kind, error.message);
  return result;
}

/** A method whose arguments are these params; `...` stands for an object of several. */
const relay =
  (method, names, field) =>
  async (conn, ...args) => {
    const params = args.map((arg, i) => (names[i] === "..." ? arg : { [names[i]]: arg }));
    const result = await ask(method, Object.assign({ conn }, ...params));
    return field ? result[field] : result;
  };
const toWire = (row) => (row.bytes ? { ...row, bytes: row.bytes.toString("base64") } : row);
const fromWire = (row) =>
  row?.bytes === undefined ? row : { ...row, bytes: Buffer.from(row.bytes, "base64") };

await serve({
  ...(await ask("initialize", { protocol: 1 })),
  payloads: "text",
  connect: async (place) => (await ask("connect", place)).conn,
  disconnect: relay("disconnect", []),
  commit: (conn, session, writes) => ask("commit", { conn, session, writes: writes.map(toWire) }),
  commitIf: (conn, session, expectedSeq, writes) =>
    ask("commit", { conn, session, expectedSeq, writes: writes.map(toWire) }),
  entries: relay("entries", ["session"], "entries"),
  create: relay("create", ["session"]),
  open: relay("open", ["session"]),
  list: relay("list", [], "sessions"),
  delete: relay("delete", ["session"]),
  fork: relay("fork", ["source", "session"]),
  forkAt: relay("fork", ["source", "session", "..."]),
  import: relay("import", ["session", "entries"]),
  value: (...args) =>
    relay("value", ["session", "namespace", "key"], "value")(...args).then(fromWire),
  values: async (...args) =>
    (await relay("values", ["session", "namespace", "prefix"], "values")(...args)).map(fromWire),
  elements: relay("elements", ["session", "namespace", "key", "..."], "elements"),
  usage: relay("usage", ["session", "..."], "rows"),
  totals: relay("totals", ["session"]),
  projection: relay("projection", ["session", "name"], "projection"),
  alarm: relay("alarm", ["session"], "at"),
  entry: relay("entry", ["session", "id"], "entry"),
  scan: relay("scan", ["session", "..."], "entries"),
  branch: relay("branch", ["session", "..."], "entries"),
});
