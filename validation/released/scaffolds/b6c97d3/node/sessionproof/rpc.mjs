// JSON-RPC 2.0, one message a line. Knows nothing of stores.

/** A failure that is sent as the JSON-RPC error object. */
export class RpcError extends Error {
  /** @param {number} code @param {string} message @param {unknown} [data] */
  constructor(code, message, data) {
    super(message);
    this.code = code;
    this.data = data;
  }
}

/**
 * Splits on LF alone: `readline` also splits on U+2028, which JSON leaves unescaped.
 * @param {import("node:stream").Readable} input
 * @returns {AsyncGenerator<string>}
 */
async function* lines(input) {
  let unfinished = "";
  for await (const chunk of input.setEncoding("utf8")) {
    const parts = chunk.split("\n");
    parts[0] = unfinished + parts[0];
    unfinished = parts.pop();
    yield* parts;
  }
  yield unfinished;
}

/** @param {unknown} value @returns {value is Record<string, any>} */
const isObject = (value) => typeof value === "object" && value !== null && !Array.isArray(value);

/** @typedef {(method: string, params: Record<string, any>) => Promise<unknown>} Handler */

/** @param {string} line @param {Handler} handle @returns {Promise<string>} */
async function answer(line, handle) {
  let id = null;
  try {
    const request = parse(line);
    id = request?.id ?? null;
    if (typeof request?.method !== "string" || !isObject(request.params ?? {})) {
      throw new RpcError(-32600, "a request needs a method, and an object as params");
    }
    const result = await handle(request.method, request.params ?? {});
    return JSON.stringify({ jsonrpc: "2.0", id, result });
  } catch (cause) {
    const { code, message, data } =
      cause instanceof RpcError ? cause : new RpcError(-32603, String(cause));
    return JSON.stringify({ jsonrpc: "2.0", id, error: { code, message, data } });
  }
}

/** @param {string} line @returns {any} */
function parse(line) {
  try {
    return JSON.parse(line.trim());
  } catch (cause) {
    throw new RpcError(-32700, `a request is not JSON: ${cause}`);
  }
}

/**
 * Starts `handle` for each request as it arrives. Resolves once the input has ended and every
 * answer is written.
 * @param {import("node:stream").Readable} input
 * @param {(text: string) => Promise<void>} write
 * @param {Handler} handle
 * @param {(line: string) => boolean} [takeResponse] Keeps a line that is no request from `handle`.
 */
export async function listen(input, write, handle, takeResponse) {
  const running = new Set();
  for await (const line of lines(input)) {
    if (line.trim() === "" || takeResponse?.(line)) continue;
    const task = answer(line, handle).then(async (reply) => {
      await write(`${reply}\n`);
      running.delete(task);
    });
    running.add(task);
  }
  await Promise.all(running);
}
