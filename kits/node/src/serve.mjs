/** @import { Adapter } from "./index.mjs" */
import { writeStdout } from "./stdout.mjs";
import { checkedClaims } from "./claims.mjs";
import { isDiagnosing, tellSourceLines, versions } from "./diagnosis.mjs";
import { StoreError, toRpcError } from "./errors.mjs";
import { methods } from "./methods.mjs";
import { codec } from "./payloads.mjs";
import { placeOf } from "./place.mjs";
import { listen, RpcError } from "./rpc.mjs";

/**
 * For each capability that a store may turn out to lack, whether this one has it.
 * @typedef {Record<string, (store: any) => boolean | Promise<boolean>>} Optional
 */

/**
 * A binding's scenarios: what `initialize` says of them, and the two methods that play them.
 * @typedef {object} Scenarios
 * @property {unknown[]} declared
 * @property {(store: any, params: Record<string, any>) => Promise<unknown>} turn
 * @property {(params: Record<string, any>) => Promise<unknown>} rehearse
 */

/**
 * @param {Adapter<any, any>} adapter @param {Optional} [optional] @param {Scenarios} [scenarios]
 * @returns {import("./rpc.mjs").Handler}
 */
function dispatcher(adapter, optional, scenarios) {
  const claims = { ...checkedClaims(adapter), optional: optional && Object.keys(optional) };
  const find = methods(adapter, codec(adapter.payloads ?? "values"));
  /** @type {Map<string, { store: unknown, last: Promise<unknown> }>} */
  const connections = new Map();
  let connected = 0;
  // Queueing requests here would keep the promise of `ordered` or `overlap` for the store.
  const overlaps = claims.capabilities.some((it) => it === "ordered" || it === "overlap");

  /** @type {import("./methods.mjs").Call} */
  const call = async (name, ...args) => {
    const method = adapter[name];
    if (typeof method !== "function") throw new StoreError("unsupported", `no method ${name}()`);
    return Reflect.apply(method, adapter, args);
  };

  /** @param {Record<string, any>} params */
  function connectionOf({ conn }) {
    const connection = connections.get(conn);
    if (!connection) throw new StoreError("invalid", `unknown connection ${conn}`);
    return connection;
  }

  return async (method, params) => {
    if (method === "initialize") {
      const more = {
        scenarios: scenarios?.declared,
        ...(isDiagnosing && { versions: versions() }),
      };
      return { protocol: 1, ...claims, ...more };
    }
    if (scenarios && method === "rehearse") return scenarios.rehearse(params);
    if (scenarios && method === "turn") return scenarios.turn(connectionOf(params).store, params);
    if (method === "destroy") return call("destroy", placeOf(params)).then(() => ({}));
    if (method === "connect") {
      const conn = String(++connected);
      const place = placeOf(params);
      const store = await call("connect", place);
      connections.set(conn, { store, last: Promise.resolve() });
      if (!params.probe) return { conn };
      const lacks = [];
      for (const [name, has] of Object.entries(optional ?? {})) {
        if (!(await has(store))) lacks.push(name);
      }
      return { conn, lacks };
    }
    const answer = find(method, params);
    if (!answer) {
      throw new RpcError(-32601, `unknown method ${method}`, { kind: "unsupported" });
    }
    const connection = connectionOf(params);
    if (method === "disconnect") connections.delete(params.conn);
    const turn = overlaps ? Promise.resolve() : connection.last;
    const result = turn.then(() =>
      answer((name, ...args) => call(name, connection.store, ...args)),
    );
    connection.last = result.catch(() => {});
    return result;
  };
}

/**
 * @param {Adapter<any, any>} adapter @param {Optional} [optional] @param {Scenarios} [scenarios]
 * @returns {Promise<never>}
 */
export async function serveAdapter(adapter, optional, scenarios) {
  const dispatch = dispatcher(adapter, optional, scenarios);
  if (isDiagnosing) await tellSourceLines();
  await listen(process.stdin, writeStdout, (method, params) =>
    dispatch(method, params).catch((thrown) => {
      throw toRpcError(thrown, adapter);
    }),
  );
  // A store's timers and pools would keep the process alive.
  await new Promise((flushed) => process.stderr.write("", flushed));
  process.exit(0);
}
