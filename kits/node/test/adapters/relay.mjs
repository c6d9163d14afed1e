// Passes every method of the kit on to the built-in memory store, which has most capabilities.
import { StoreError, serve } from "../../src/index.mjs";
import { OPERATIONS } from "../../src/operations.mjs";
import { binary, start } from "../client.mjs";

const memory = start(binary, "serve", "memory");

async function ask(method, params) {
  const { result, error } = await memory.request(method, params);
  if (error) throw new StoreError(error.data.kind, error.message);
  return result;
}

/** Arguments that stand for several params. */
const GROUPS = ["window", "scan", "branch", "point", "page"];

function withBytes(convert, rows) {
  if (Array.isArray(rows)) return rows.map((row) => withBytes(convert, row));
  return rows?.bytes === undefined ? rows : { ...rows, bytes: convert(rows.bytes) };
}

const relay =
  ({ wire, params: names, field }) =>
  async (conn, ...args) => {
    const encoded = withBytes((bytes) => bytes.toString("base64"), args);
    const params = encoded.map((arg, i) => (GROUPS.includes(names[i]) ? arg : { [names[i]]: arg }));
    const result = await ask(wire, Object.assign({ conn }, ...params));
    return withBytes((text) => Buffer.from(text, "base64"), field ? result[field] : result);
  };

await serve({
  ...(await ask("initialize", { protocol: 1 })),
  ...Object.fromEntries(OPERATIONS.map((operation) => [operation.name, relay(operation)])),
  payloads: "text",
  connect: async (place) => (await ask("connect", place)).conn,
});
