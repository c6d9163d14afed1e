import assert from "node:assert/strict";
import { test } from "node:test";
import { start } from "./client.mjs";

const kit = new URL("../src/index.mjs", import.meta.url);

/** A store in an array, with `fields` laid over it. */
function adapter(fields = "") {
  const source = `import { serve, StoreError } from "${kit}";
    await serve({ name: "t", durability: "none", connect: () => [],
      commit: (log, _, writes) => log.push(...writes), entries: (log) => log, ${fields} });`;
  return start(process.execPath, "--input-type=module", "--eval", source);
}

async function connected(t, fields) {
  const client = adapter(fields);
  t.after(client.close);
  const { conn } = (await client.request("connect", { dir: ".", namespace: "n" })).result;
  const call = (method, params) => client.request(method, { conn, session: "s", ...params });
  return { ...client, call };
}

const entry = (payload) => ({ kind: "entry", id: "e", parent: null, type: "message", payload });

test("a long line with separators that are not LF stays one message", async (t) => {
  const { call } = await connected(t);
  const payload = JSON.stringify("é\u2028\u2029\u0085😀".repeat(50_000));
  await call("commit", { writes: [entry(payload)] });
  assert.equal((await call("entries")).result.entries[0].payload, payload);
});

test("a BOM, CRLF and blank lines change nothing", async (t) => {
  const { send } = await connected(t);
  const { result } = await send('\n\r\n\ufeff{"id":"a","method":"initialize"}\r\n', "a");
  const claims = { name: "t", durability: "none", writers: "one", capabilities: [] };
  assert.deepEqual(result, { protocol: 1, ...claims });
});

test("a bad request gets an error, and the next one an answer", async (t) => {
  const { send, call } = await connected(t);
  assert.equal((await send("{oops\n")).error.code, -32700);
  assert.equal((await send("[]\n")).error.code, -32600);
  assert.equal((await call("toString")).error.code, -32601);
  assert.equal((await call("list")).error.data.kind, "unsupported");
  assert.equal((await call("entries", { conn: "none" })).error.data.kind, "invalid");
  assert.deepEqual((await call("entries")).result, { entries: [] });
});

test("a store gets parsed payloads, unless it asks for text", async (t) => {
  const commit = "commit(_, __, [write]) { throw new StoreError('io', typeof write.payload) }";
  for (const [payloads, type] of Object.entries({ values: "object", text: "string" })) {
    const { call } = await connected(t, `payloads: "${payloads}", ${commit}`);
    assert.equal((await call("commit", { writes: [entry("{}")] })).error.message, type);
  }
});

test("a payload too deep to send back is refused before the store sees it", async (t) => {
  const { call } = await connected(t);
  const writes = [entry("1"), entry("[".repeat(100_000) + "]".repeat(100_000))];
  assert.equal((await call("commit", { writes })).error.data.kind, "invalid");
  assert.deepEqual((await call("entries")).result.entries, []);
});

for (const [thrown, kind] of [
  ['new StoreError("busy")', "busy"],
  ["new RangeError()", "corrupt"],
  ['new Error("\\ud800")', "io"],
  ["null", "io"],
]) {
  test(`throwing ${thrown} gives ${kind}`, async (t) => {
    const errorKind = 'errorKind: (error) => (error instanceof RangeError ? "corrupt" : undefined)';
    const { call } = await connected(t, `async entries() { throw ${thrown} }, ${errorKind}`);
    const { error } = await call("entries");
    assert.equal(error.data.kind, kind);
    assert.ok(error.message.isWellFormed());
  });
}

test("prints go to stderr, and a timer does not keep the process alive", async (t) => {
  const noisy =
    'entries() { console.log("a"); process.stdout.write("b"); setInterval(Date, 9); return [] }';
  const { call, close } = await connected(t, noisy);
  assert.deepEqual((await call("entries")).result, { entries: [] });
  assert.deepEqual(await close(), { status: 0, stderr: "a\nb" });
});

test("requests on one connection take turns", async (t) => {
  const slow =
    "async commit(log, _, writes) { await new Promise(setImmediate); log.push(...writes) }";
  const { send } = await connected(t, slow);
  const line = (id, method, params) =>
    `${JSON.stringify({ id, method, params: { conn: "1", session: "s", ...params } })}\n`;
  send("", "commit");
  const both = line("commit", "commit", { writes: [entry("1")] }) + line("read", "entries");
  assert.equal((await send(both, "read")).result.entries.length, 1);
});

for (const claim of ["ordered", "overlap"]) {
  test(`requests overlap under the claim ${claim}`, async (t) => {
    const held = `capabilities: ["${claim}"], commit: (log) => new Promise((done) => log.push(done)),
    entries(log) { log.pop()(); return [] }`;
    const { call } = await connected(t, held);
    const [committed] = await Promise.all([call("commit", { writes: [] }), call("entries")]);
    assert.deepEqual(committed.result, {});
  });
}

test("locate, flush, export and destroy reach the store", async (t) => {
  const methods = `locate: (_, session) => "/" + session, flush: () => console.log("flush"),
    async *export() { yield { payload: 1 } }, destroy: (place) => console.log(place.namespace)`;
  const { call, close } = await connected(t, methods);
  assert.deepEqual((await call("locate")).result, { path: "/s" });
  assert.deepEqual((await call("export")).result, { entries: [{ payload: "1" }] });
  await call("flush");
  await call("destroy", { dir: ".", namespace: "gone" });
  assert.equal((await close()).stderr, "flush\ngone\n");
});

for (const [fields, message] of [
  ['durability: "disk"', /durability is "disk"; use one of: none, restart/],
  ['capabilities: ["forks"]', /a capability is "forks"/],
  ['capabilities: ["delete"]', /"delete" needs the method delete\(\)/],
  ['capabilities: ["verbatim"]', /needs payloads: "text"/],
]) {
  test(`${fields} is refused at the start`, async () => {
    const { status, stderr } = await adapter(fields).close();
    assert.equal(status, 1);
    assert.match(stderr, message);
  });
}
