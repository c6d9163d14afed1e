// What all bindings share. Each meets its own framework in validation/third-party.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { test } from "node:test";
import { binary, start } from "./client.mjs";

const kit = new URL("../src/frameworks/index.mjs", import.meta.url);

function command(factory, options = "") {
  const source = `import { openaiAgents } from "${kit}";
    class Session {
      items = [];
      addItems(items) { this.items.push(...items); }
      getItems(limit) { return this.items.slice(-(limit ?? 0)); }
      popItem() { return this.items.pop(); }
      clearSession() { this.items = []; }
    }
    const close = () => console.error("closed");
    const withMethods = (methods) => Object.assign(new Session(), methods);
    await openaiAgents.serve(${factory}, { name: "t", durability: "none", ${options} });`;
  return [process.execPath, "--input-type=module", "--eval", source];
}

const entry = { kind: "entry", id: "e", parent: null, type: "message", payload: "[1]" };
const place = { dir: ".", namespace: "n" };

for (const [kind, factory] of Object.entries({
  plain: "() => withMethods({ close })",
  async: "async () => withMethods({ close })",
  generator: "function* () { yield new Session(); close(); }",
  "async generator": "async function* () { yield new Session(); close(); }",
})) {
  test(`a factory of the kind ${kind} is served and then closed`, async () => {
    const client = start(...command(factory, 'writers: "many"'));
    const at = { conn: (await client.request("connect", place)).result.conn, session: "s" };
    await client.request("commit", { ...at, writes: [entry] });
    assert.equal((await client.request("entries", at)).result.entries[0].payload, "[1]");
    await client.request("disconnect", at);
    assert.deepEqual(await client.close(), { status: 0, stderr: "closed\n" });
  });
}

test("an object of another kind is named with what it lacks", async (t) => {
  const client = start(...command("() => ({})"));
  t.after(client.close);
  const { message } = (await client.request("connect", { ...place, probe: true })).error;
  assert.match(message, /no Session: it lacks getItems.*tested with @openai\/agents-core 0\./);
});

test("a factory of the wrong kind ends the run with 2", () => {
  const run = ["run", "--quick", "--", ...command("() => null", 'writers: "many"')];
  const { status, stderr } = spawnSync(binary, run, { encoding: "utf8" });
  assert.equal(status, 2);
  assert.match(stderr, /the factory gave no Session/);
});

for (const [popItem, due] of [
  ["() => {}", 0],
  ["function () { this.items.length = 0; }", 1],
]) {
  test(`a second factory opens the data with a wrong key, and pops with ${popItem}`, () => {
    const items = "items: (globalThis[place.dir + id] ??= [])";
    const locked = `(place, id) => withMethods({ ${items}, getItems: () => [], popItem: ${popItem} })`;
    const adapter = command(`(place, id) => withMethods({ ${items} })`, `wrongKey: ${locked}`);
    const options = ["--durability=restart", "--require=wrong-key", "--rule=damage.wrong-key"];
    assert.equal(spawnSync(binary, ["run", ...options, "--", ...adapter]).status, due);
  });
}

test("a release that is too old ends the run with 2, and both versions are named", (t) => {
  const cwd = mkdtempSync(`${tmpdir()}/adapter-`);
  t.after(() => rmSync(cwd, { recursive: true }));
  const folder = `${cwd}/node_modules/@openai/agents-core`;
  mkdirSync(folder, { recursive: true });
  writeFileSync(`${folder}/package.json`, '{"version": "0.0.17"}');
  const run = ["run", "--quick", "--", ...command("() => new Session()")];
  const { status, stderr } = spawnSync(binary, run, { cwd, encoding: "utf8" });
  assert.equal(status, 2);
  assert.match(stderr, /tested with @openai\/agents-core 0\.[\d.]+, and 0\.0\.17 is installed/);
});

test("an answer that is wrong only once is no error that a fault could excuse", async (t) => {
  const getItems = "getItems() { return [{ ...this.items[0], role: this.roles.pop() }]; }";
  const client = start(...command(`() => withMethods({ roles: ["user", "system"], ${getItems} })`));
  t.after(client.close);
  const at = { conn: (await client.request("connect", place)).result.conn, session: "s" };
  await client.request("commit", { ...at, writes: [{ ...entry, payload: '{"text":"hi"}' }] });
  const { data, message } = (await client.request("entries", at)).error;
  assert.deepEqual(data, { kind: "io", wrong: "getItems role" });
  assert.match(message, /getItems\(\)\[0\]\.role: expected 'user', got 'system'/);
});

test("an optional method is checked where the store has it, and only there", () => {
  const run = (factory) => {
    const rules = ["--rule=log.order", "--filter=compact."];
    return spawnSync(binary, ["run", ...rules, "--", ...command(factory)], { encoding: "utf8" });
  };
  assert.equal(run("() => new Session()").status, 0);
  const forgetful = run("() => withMethods({ replaceHistoryWithCompaction() {} })");
  assert.equal(forgetful.status, 1);
  assert.match(forgetful.stdout, /compact\./);
});
