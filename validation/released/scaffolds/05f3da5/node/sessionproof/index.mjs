/** @import { Adapter } from "./index.mjs" */
import { writeStdout } from "./stdout.mjs";
import { checkedClaims } from "./claims.mjs";
import { StoreError, toRpcError } from "./errors.mjs";
import { methods } from "./methods.mjs";
import { codec } from "./payloads.mjs";
import { listen, RpcError } from "./rpc.mjs";

export { StoreError };

/** @param {Adapter<any, any>} adapter @returns {import("./rpc.mjs").Handler} */
function dispatcher(adapter) {
  const claims = checkedClaims(adapter);
  const table = methods(adapter, codec(adapter.payloads ?? "values"));
  /** @type {Map<string, { store: unknown, last: Promise<unknown> }>} */
  const connections = new Map();
  let connected = 0;
  // Queueing requests here would keep the promise of `ordered` for the store.
  const ordersItself = claims.capabilities.includes("ordered");

  /** @type {import("./methods.mjs").Call} */
  const call = async (name, ...args) => {
    const method = adapter[name];
    if (typeof method !== "function") throw new StoreError("unsupported", `no method ${name}()`);
    return Reflect.apply(method, adapter, args);
  };

  return async (method, params) => {
    const place = { dir: params.dir, namespace: params.namespace };
    if (method === "initialize") return { protocol: 1, ...claims };
    if (method === "destroy") return call("destroy", place).then(() => ({}));
    if (method === "connect") {
      const conn = String(++connected);
      connections.set(conn, { store: await call("connect", place), last: Promise.resolve() });
      return { conn };
    }
    if (!Object.hasOwn(table, method)) {
      throw new RpcError(-32601, `unknown method ${method}`, { kind: "unsupported" });
    }
    const connection = connections.get(params.conn);
    if (!connection) throw new StoreError("invalid", `unknown connection ${params.conn}`);
    if (method === "disconnect") connections.delete(params.conn);
    const turn = ordersItself ? Promise.resolve() : connection.last;
    const result = turn.then(() =>
      table[method]((name, ...args) => call(name, connection.store, ...args), params),
    );
    connection.last = result.catch(() => {});
    return result;
  };
}

/** @param {Adapter<any, any>} adapter @returns {Promise<never>} */
export async function serve(adapter) {
  const dispatch = dispatcher(adapter);
  await listen(process.stdin, writeStdout, (method, params) =>
    dispatch(method, params).catch((thrown) => {
      throw toRpcError(thrown, adapter);
    }),
  );
  // A store's timers and pools would keep the process alive.
  await new Promise((flushed) => process.stderr.write("", flushed));
  process.exit(0);
}
