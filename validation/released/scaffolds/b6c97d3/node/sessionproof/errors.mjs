/** @import { Adapter, ErrorKind } from "./index.mjs" */
import { inspect } from "node:util";
import { describe } from "./diagnosis.mjs";
import { RpcError } from "./rpc.mjs";

const KINDS = "not_found already_exists invalid conflict busy corrupt unsupported io".split(" ");
// These are mostly the right answer, so they are not worth the time that a stack takes.
const ROUTINE = ["not_found", "already_exists", "conflict", "busy"];
const NO_STACK = { stack: undefined, location: undefined };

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
  const { stack, location } = ROUTINE.includes(kind ?? "io") ? NO_STACK : describe(error);
  // The harness reads UTF-8, which has no lone surrogates.
  const encodable = (/** @type {string | undefined} */ text) =>
    text && Buffer.from(text).toString();
  const data = { kind: kind ?? "io", stack: encodable(stack), location: encodable(location) };
  return new RpcError(-32000, encodable(error.message) ?? "", data);
}
