// Each protocol method that takes a connection, as a call of the adapter.
/** @import { Adapter } from "./index.mjs" */
/** @import { Codec, Row } from "./payloads.mjs" */

/** @typedef {(method: keyof Adapter<unknown>, ...args: unknown[]) => Promise<any>} Call */

/** @param {Row} params @param {string[]} names @returns {Row} */
const pick = (params, names) =>
  Object.fromEntries(names.filter((name) => name in params).map((name) => [name, params[name]]));

const PAGE = ["order", "cursor", "limit"];
const WINDOW = [...PAGE, "from", "to"];
const BRANCH = ["leaf", "stopAtId", "stopAtType", "type", "cursor", "limit"];

/**
 * @param {Adapter<any, any>} adapter
 * @param {Codec} codec
 * @returns {Record<string, (call: Call, params: Row) => Promise<unknown>>}
 */
export function methods(adapter, { decode, encode }) {
  /** @param {Promise<Iterable<Row> | AsyncIterable<Row>>} rows */
  const many = async (rows, convert = encode) => {
    const converted = [];
    for await (const row of await rows) converted.push(convert(row));
    return converted;
  };
  /** @param {Promise<Row | null | undefined>} pending */
  const one = (pending) => pending.then((row) => (row ? encode(row) : null));
  /** @param {Promise<unknown>} pending */
  const nothing = (pending) => pending.then(() => ({}));
  /** @param {Row} row */
  const meta = ({ id, forkedFrom = null }) => ({ id, forkedFrom });
  const hasReceipts = adapter.capabilities?.includes("seq");

  return {
    disconnect: async (call) => (adapter.disconnect ? nothing(call("disconnect")) : {}),
    async commit(call, { session, writes, expectedSeq }) {
      const receipt = await (expectedSeq === undefined
        ? call("commit", session, writes.map(decode))
        : call("commitIf", session, expectedSeq, writes.map(decode)));
      return (hasReceipts && receipt) || {};
    },
    entries: async (call, p) => ({ entries: await many(call("entries", p.session)) }),
    create: (call, p) => call("create", p.session).then(meta),
    open: (call, p) => call("open", p.session).then(meta),
    list: async (call) => ({ sessions: await many(call("list"), meta) }),
    delete: (call, p) => nothing(call("delete", p.session)),
    fork: (call, { source, session, at, before = false }) =>
      (at === undefined
        ? call("fork", source, session)
        : call("forkAt", source, session, { at, before })
      ).then(meta),
    export: async (call, p) => ({
      entries: await many(call(adapter.export ? "export" : "entries", p.session)),
    }),
    import: (call, p) => nothing(call("import", p.session, p.entries.map(decode))),
    locate: async (call, p) => ({ path: await call("locate", p.session) }),
    value: async (call, p) => ({ value: await one(call("value", p.session, p.namespace, p.key)) }),
    values: async (call, p) => ({
      values: await many(call("values", p.session, p.namespace, p.prefix)),
    }),
    elements: async (call, p) => ({
      elements: await many(call("elements", p.session, p.namespace, p.key, pick(p, PAGE))),
    }),
    usage: async (call, p) => ({
      rows: await many(call("usage", p.session, pick(p, WINDOW)), (row) => row),
    }),
    totals: (call, p) => call("totals", p.session),
    projection: async (call, p) => ({
      projection: await one(call("projection", p.session, p.name)),
    }),
    alarm: async (call, p) => ({ at: (await call("alarm", p.session)) ?? null }),
    entry: async (call, p) => ({ entry: await one(call("entry", p.session, p.id)) }),
    scan: async (call, p) => ({
      entries: await many(call("scan", p.session, pick(p, [...WINDOW, "type"]))),
    }),
    branch: async (call, p) => ({
      entries: await many(call("branch", p.session, pick(p, BRANCH))),
    }),
    flush: (call) => nothing(call("flush")),
  };
}
