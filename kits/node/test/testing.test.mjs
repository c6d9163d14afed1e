import assert from "node:assert/strict";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { outcomes as outcomesOf } from "./outcomes.mjs";

const WHOLE = "the run as a whole";

function outcomes(adapter, options) {
  const file = fileURLToPath(new URL(`adapters/${adapter}.mjs`, import.meta.url));
  return outcomesOf([process.execPath, file], options);
}

test("a store with most capabilities conforms through the kit", async () => {
  const found = await outcomes("relay");
  assert.deepEqual(
    Object.values(found).filter((outcome) => !/^(pass|skip)/.test(outcome)),
    [],
  );
  assert.equal(found["fork.lineage"], "pass");
  assert.match(found["tail.torn"], /^skip: .*log-file/);
});

test("a broken rule fails its own test, with the history", async () => {
  const found = await outcomes("forgetful", ["--rule", "log.order"]);
  assert.match(found["log.order"], /^fail: log\.order\n.*commit/s);
  assert.match(found["fork.lineage"], /^skip: not selected/);
  assert.equal(found[WHOLE], "pass");
});

test("an unmet requirement fails the run as a whole", async () => {
  const found = await outcomes("relay", ["--rule", "fork.lineage", "--require", "power"]);
  assert.equal(found["fork.lineage"], "pass");
  assert.match(found[WHOLE], /ended with 1.*power/s);
});

test("a store that cannot be traced is skipped where it needs to be", async () => {
  const rules = ["--rule", "lifecycle.missing-is-not-found", "--rule", "crash.connect"];
  const found = await outcomes("relay", [...rules, "--durability", "process"]);
  assert.equal(found["lifecycle.missing-is-not-found"], "pass");
  for (const rule of ["crash.connect", WHOLE]) assert.match(found[rule], /^skip: not measured/);
});

test("an adapter that cannot start fails every test", async () => {
  for (const outcome of Object.values(await outcomes("missing"))) {
    assert.match(outcome, /ended with 2.*missing\.mjs/s);
  }
});
