/** @import { Adapter, ErrorKind } from "./index.mjs" */
import { inspect } from "node:util";
import { RpcError } from "./rpc.mjs";

const KINDS = "not_found already_exists invalid conflict busy corrupt unsupported io".split(" ");

export class StoreError extends Error {
  /** @param {ErrorKind} kind @param {string} [message] @param {ErrorOptions} [options] */
  constructor(kind, message = kind, options = undefined) {
    if (!KINDS.includes(kind)) {
      throw new TypeError(`"${kind}" is not an error kind; use one of: ${KINDS.join(", ")}`);
    }
    super(message, options);
    this.name = "StoreError";
    this.kind = kind;
  }
}

/** @param {unknown} thrown @param {Pick<Adapter<unknown>, "errorKind">} adapter @returns {RpcError} */
export function toRpcError(thrown, adapter) {
  if (thrown instanceof RpcError) return thrown;
  const error = thrown instanceof Error ? thrown : new Error(inspect(thrown));
  const kind = error instanceof StoreError ? error.kind : adapter.errorKind?.(error);
  // An error nobody expected may be a mistake in the adapter, which its stack would show.
  if (!kind) console.error(error);
  // The harness reads UTF-8, which has no lone surrogates.
  const message = Buffer.from(error.message).toString();
  return new RpcError(-32000, message, { kind: kind ?? "io" });
}
