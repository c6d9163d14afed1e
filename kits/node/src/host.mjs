/** @import { Feature, HostAdapter, World } from "./host.mjs" */
import { writeStdout } from "./stdout.mjs";
import { checkChoice } from "./claims.mjs";
import { StoreError, toRpcError } from "./errors.mjs";
import { harness } from "./host-harness.mjs";
import { placeOf } from "./place.mjs";
import { listen, RpcError } from "./rpc.mjs";

/** @type {Record<Feature, (keyof HostAdapter<unknown>)[]>} */
const NEEDED = {
  "nested-tools": ["callNested"],
  sessionless: ["ask"],
  detached: ["ask"],
  "removable-policy": ["removeCheckpoints"],
  context: ["context"],
  state: ["setState", "state"],
  "binary-state": [],
  background: ["schedule", "alarm", "fireAlarm"],
  admission: [],
  compaction: ["compact"],
  "repeats-tools": [],
  server: ["destroy"],
};

/** @param {{ payload: string } | { bytes: string }} value */
const decode = (value) =>
  "bytes" in value ? Buffer.from(value.bytes, "base64") : JSON.parse(value.payload);

/** @param {[string, unknown]} pair */
const encode = ([key, value]) => [
  key,
  value instanceof Uint8Array
    ? { bytes: Buffer.from(value).toString("base64") }
    : { payload: JSON.stringify(value) },
];

/**
 * Each method's params, and its result from what the adapter returns.
 * @type {Record<string, [string[], ((returned: any) => object)?]>}
 */
const METHODS = {
  send: [["session", "text"]],
  resume: [["session"]],
  cancel: [["session"]],
  transcript: [["session"], (messages) => ({ messages: [...messages] })],
  stop: [[]],
  callNested: [["session", "parent", "call"], (output) => ({ output })],
  ask: [["session", "text"], (text) => ({ text })],
  removeCheckpoints: [[]],
  context: [["session"], (context = null) => ({ context })],
  setState: [["session", "key", "value"]],
  state: [["session"], (it) => ({ state: Object.fromEntries(Object.entries(it).map(encode)) })],
  schedule: [["session", "call"]],
  alarm: [["session"], (at = null) => ({ at })],
  fireAlarm: [["session"]],
  compact: [["session"]],
};

/** @param {HostAdapter<any>} adapter */
function checkedClaims(adapter) {
  const { name, durability, capabilities = [] } = adapter;
  if (typeof name !== "string") throw new TypeError("the adapter needs a name");
  checkChoice("durability", durability, ["none", "restart", "process", "power"]);
  /** @type {[string, (keyof HostAdapter<unknown>)[]][]} */
  const needs = [["every host", ["start", "send", "resume", "cancel", "transcript"]]];
  for (const feature of capabilities) {
    checkChoice("a capability", feature, Object.keys(NEEDED));
    needs.push([`the capability "${feature}"`, NEEDED[feature]]);
  }
  for (const [who, methods] of needs) {
    const missing = methods.find((method) => typeof adapter[method] !== "function");
    if (missing) throw new TypeError(`${who} needs the method ${missing}(), which ${name} lacks`);
  }
  return { name, durability, capabilities };
}

/**
 * @param {HostAdapter<any>} adapter @param {ReturnType<typeof harness>["request"]} request
 * @returns {import("./rpc.mjs").Handler}
 */
function dispatcher(adapter, request) {
  const claims = checkedClaims(adapter);
  /** @type {Map<string, { host: unknown, clock: { now: number } }>} */
  const instances = new Map();

  /** @param {Record<string, any>} params */
  async function start({ host, cap, now, ...place }) {
    const clock = { now };
    /** @type {World} */
    const world = {
      ...placeOf({ ...place, host: place.serverHost }),
      cap: cap ?? undefined,
      now: () => clock.now,
      model: (session, messages) => request("model", { host, session, messages }),
      tool: async (session, call) => (await request("tool", { host, session, call })).output,
    };
    instances.set(host, { host: await adapter.start(world), clock });
    return {};
  }

  return async (method, params) => {
    if (method === "initialize") {
      if (params.role === "host") return { protocol: 1, role: "host", ...claims };
      throw new StoreError("unsupported", "this adapter serves a host: use `sessionproof host`");
    }
    if (method === "start") return start(params);
    if (method === "destroy") {
      await adapter.destroy?.(placeOf(params));
      return {};
    }
    if (!Object.hasOwn(METHODS, method)) {
      throw new RpcError(-32601, `unknown method ${method}`, { kind: "unsupported" });
    }
    const instance = instances.get(params.host);
    if (!instance) throw new StoreError("invalid", `unknown host ${params.host}`);
    instance.clock.now = Math.max(instance.clock.now, params.now);
    if (method === "stop") instances.delete(params.host);
    if (method === "stop" && !adapter.stop) return {};
    const [names, result = () => ({})] = METHODS[method];
    const args = names.map((name) => (name === "value" ? decode(params[name]) : params[name]));
    return result(await Reflect.get(adapter, method).call(adapter, instance.host, ...args));
  };
}

/** @param {HostAdapter<any>} adapter @returns {Promise<never>} */
export async function serveHost(adapter) {
  const { request, takeResponse, leave } = harness(writeStdout);
  const dispatch = dispatcher(adapter, request);
  process.stdin.once("end", leave);
  /** @type {import("./rpc.mjs").Handler} */
  const handle = (method, params) =>
    dispatch(method, params).catch((thrown) => {
      throw toRpcError(thrown, adapter);
    });
  await listen(process.stdin, writeStdout, handle, takeResponse);
  // A host's timers and pools would keep the process alive.
  await new Promise((flushed) => process.stderr.write("", flushed));
  process.exit(0);
}
