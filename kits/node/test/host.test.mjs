import assert from "node:assert/strict";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { conformance } from "../src/testing.mjs";
import { start } from "./client.mjs";

const relay = fileURLToPath(new URL("adapters/host-relay.mjs", import.meta.url));
const required = ["context", "binary-state", "background", "admission", "compaction"];
const options = required.flatMap((claim) => ["--require", claim]);
conformance(test, [process.execPath, relay], options, { host: true });

/** Starts a host whose `send` calls the model, with these further fields. */
function host(fields = "") {
  const kit = JSON.stringify(new URL("../src/host.mjs", import.meta.url));
  const script = `const { serveHost } = await import(${kit});
    await serveHost({ name: "h", durability: "none", start: (world) => world, resume() {},
      cancel() {}, transcript: () => [], send: (world) => world.model(null, []), ${fields} });`;
  return start(process.execPath, "--input-type=module", "--eval", script);
}

test("a capability without its method is refused at the start", async () => {
  const { status, stderr } = await host('capabilities: ["background"]').close();
  assert.equal(status, 1);
  assert.match(stderr, /"background" needs the method schedule\(\)/);
});

test("a store's handshake and an unknown instance get clear errors", async () => {
  const adapter = host();
  const { error } = await adapter.request("initialize", { protocol: 1 });
  assert.match(error.message, /use `sessionproof host`/);
  assert.equal((await adapter.request("send", { host: "h9" })).error.data.kind, "invalid");
  await adapter.close();
});

test("the process ends when stdin closes during a model call", async () => {
  const adapter = host();
  await adapter.request("start", { host: "h1", dir: ".", namespace: "n", now: 0 });
  const ended = adapter.request("send", { host: "h1", now: 0 });
  assert.equal((await adapter.close()).status, 0);
  assert.match((await ended).error.message, /the harness has gone/);
});
