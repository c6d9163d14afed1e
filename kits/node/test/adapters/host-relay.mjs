// Passes every method of the host kit on to the reference host, which has every capability.
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { serveHost } from "../../src/host.mjs";
import { StoreError } from "../../src/index.mjs";
import { binary } from "../client.mjs";

const child = spawn(binary, ["serve", "--host", "jsonl"], { stdio: ["pipe", "pipe", "inherit"] });
const write = (message) => child.stdin.write(`${JSON.stringify(message)}\n`);
const [waiting, worlds] = [new Map(), new Map()];
let count = 0;

createInterface(child.stdout).on("line", (line) => {
  const { id, method, params, ...response } = JSON.parse(line);
  if (!method) return waiting.get(id)(response);
  const world = worlds.get(params.host);
  const answer =
    method === "model"
      ? world.model(params.session, params.messages)
      : world.tool(params.session, params.call).then((output) => ({ output }));
  answer.then(
    (result) => write({ id, result }),
    ({ message }) => write({ id, error: { message } }),
  );
});

async function request(method, params) {
  write({ id: ++count, method, params });
  const { result, error } = await new Promise((settle) => waiting.set(count, settle));
  if (error) throw new StoreError(error.data.kind, error.message);
  return result;
}

const relay =
  (method, names, field) =>
  async (host, ...args) => {
    const params = Object.fromEntries(args.map((arg, i) => [names[i], arg]));
    return (await request(method, { host, now: worlds.get(host).now(), ...params }))[field];
  };
const toWire = (it) =>
  Buffer.isBuffer(it) ? { bytes: it.toString("base64") } : { payload: JSON.stringify(it) };
const fromWire = ([key, it]) => [
  key,
  "bytes" in it ? Buffer.from(it.bytes, "base64") : JSON.parse(it.payload),
];

await serveHost({
  ...(await request("initialize", { protocol: 1, role: "host" })),
  async start(world) {
    const host = `h${worlds.size}`;
    worlds.set(host, world);
    await request("start", { ...world, host, now: world.now() });
    return host;
  },
  stop: relay("stop", []),
  send: relay("send", ["session", "text"]),
  resume: relay("resume", ["session"]),
  cancel: relay("cancel", ["session"]),
  transcript: relay("transcript", ["session"], "messages"),
  callNested: relay("callNested", ["session", "parent", "call"], "output"),
  ask: relay("ask", ["session", "text"], "text"),
  removeCheckpoints: relay("removeCheckpoints", []),
  context: relay("context", ["session"], "context"),
  setState: (host, session, key, value) =>
    relay("setState", ["session", "key", "value"])(host, session, key, toWire(value)),
  async state(host, session) {
    const state = await relay("state", ["session"], "state")(host, session);
    return Object.fromEntries(Object.entries(state).map(fromWire));
  },
  schedule: relay("schedule", ["session", "call"]),
  alarm: relay("alarm", ["session"], "at"),
  fireAlarm: relay("fireAlarm", ["session"]),
  compact: relay("compact", ["session"]),
});
