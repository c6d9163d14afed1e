// A user's own scenarios. The bindings' meet their frameworks in validation/third-party.
import assert from "node:assert/strict";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { test } from "node:test";
import { rows } from "../src/frameworks/scenarios/rows.mjs";
import { declaration } from "../src/frameworks/scenarios/scenario.mjs";
import { start } from "./client.mjs";
import { outcomes } from "./outcomes.mjs";

const FRAMEWORK = `export function setTracingDisabled() {}
  export class MemorySession {
    items = [];
    addItems(items) { this.items.push(...items); }
    getItems() { return this.items; }
    popItem() {}
    clearSession() {}
  }`;

/** The command of the shop's adapter, in a project of its own. */
function project(t, { hasFramework = true, dropped = "" } = {}) {
  const dir = mkdtempSync(`${tmpdir()}/shop-`);
  t.after(() => rmSync(dir, { recursive: true }));
  const shop = new URL("adapters/shop.mjs", import.meta.url);
  writeFileSync(`${dir}/adapter.mjs`, `import "${shop}";`);
  if (hasFramework) {
    const folder = `${dir}/node_modules/@openai/agents-core`;
    const manifest = { version: "0.20.0", exports: { ".": { import: "./index.mjs" } } };
    mkdirSync(folder, { recursive: true });
    writeFileSync(`${folder}/package.json`, JSON.stringify(manifest));
    writeFileSync(`${folder}/index.mjs`, FRAMEWORK);
  }
  return { dir, command: [process.execPath, `${dir}/adapter.mjs`, dropped] };
}

async function play(t, scenario) {
  const { dir, command } = project(t);
  const client = start(...command);
  t.after(client.close);
  const { conn } = (await client.request("connect", { dir, namespace: "n" })).result;
  return { client, reply: client.request("turn", { conn, scenario, turn: 0, carry: null }) };
}

test("each rule of a user's scenario is a test", async (t) => {
  const found = await outcomes(project(t).command, ["--seed=1", "--filter=scenario.order"]);
  for (const rule of ["", ".restart", ".crash"])
    assert.equal(found[`scenario.order${rule}`], "pass");
  assert.match(found["scenario.order.power"], /^skip/);
  assert.match(found["scenario.order.same-outcome"], /items: expected 2 items, got 1 items/);
  assert.match(found["scenario.order.effects-once"], /effect `pay` once.*store is not at fault/s);
  assert.match(found["scenario.order.approvals-once"], /approval `Pay\?` once/);
  assert.match(found["scenario.tools"], /^skip: not selected/);
});

test("a store that loses what a scenario wrote fails it", async (t) => {
  const found = await outcomes(project(t, { dropped: "call" }).command, ["--rule=scenario.order"]);
  assert.match(found["scenario.order"], /items\[0\]\.type: expected 'call', got 'result'/);
});

test("a missing package is a skip that names it", async (t) => {
  const { command } = project(t, { hasFramework: false });
  const found = await outcomes(command, ["--rule=log.order", "--rule=scenario.tools"]);
  assert.match(found["scenario.tools"], /^skip: needs the package @openai\/agents-core/);
});

test("a rehearsal stops within a batch, and resumes the turn", async (t) => {
  const client = start(...project(t).command);
  t.after(client.close);
  const rehearse = async (writes) =>
    (await client.request("rehearse", { scenario: "order", kill: { turn: 0, writes } })).result;
  const summary = ({ turns, before, stopped }) => {
    const items = new Map(turns[1].rows).get("the turn's result.items");
    return [stopped, before.length, turns[0].effects.length, items];
  };
  assert.deepEqual(summary(await rehearse(0)), [true, 2, 2, "2 items"]);
  assert.deepEqual(summary(await rehearse(1)), [true, 2, 0, "1 items"]);
  assert.deepEqual(summary(await rehearse(2)), [false, 2, 0, "2 items"]);
  assert.deepEqual(client.notifications, []);
});

test("effects are told before the process can die", async (t) => {
  const { client, reply } = await play(t, "fatal");
  await assert.rejects(reply, /the adapter ended/);
  assert.deepEqual(
    client.notifications.map((it) => it.params),
    [{ name: "first" }, { name: "second" }],
  );
});

test("a rejection that nothing handles fails its turn", async (t) => {
  const { reply } = await play(t, "careless");
  assert.equal((await reply).error.message, "nobody awaited this");
});

test("a scenario without turns is refused", () => {
  for (const scenario of [null, { name: "a" }, { name: "a", turns: { ask: "hi" } }]) {
    assert.throws(() => declaration(scenario, true), /a function for each turn/);
  }
});

test("rows hide what differs between runs and stores, and nothing else", () => {
  const seen = (value) => [...rows("it", value)];
  const [long, loop] = ["x".repeat(500), {}];
  loop.self = loop;
  assert.deepEqual(
    seen({ a: crypto.randomUUID(), b: Buffer.of(1), c: new Set([1, 2]), d: undefined, loop }),
    seen({ loop, c: new Set([2, 1]), b: Uint8Array.of(1), a: crypto.randomUUID() }),
  );
  const values = [1, "1", null, [], {}, new Map(), [1, 2], [2, 1], new Date(0), new Date(1)];
  values.push(`${long}a`, `${long}b`, Buffer.of(1), { 0: 1 }, new Map([[0, 1]]), new Map([[0, 2]]));
  assert.equal(new Set(values.map((it) => JSON.stringify(seen(it)))).size, values.length);
});
