// Each protocol method that takes a connection, as a call of the adapter.
/** @import { Adapter } from "./index.mjs" */
/** @import { Codec, Row } from "./payloads.mjs" */
import { StoreError } from "./errors.mjs";
import { OPERATIONS } from "./operations.mjs";

/** @typedef {(method: keyof Adapter<unknown>, ...args: unknown[]) => Promise<any>} Call */

/** @param {Row} params @param {string[]} names @returns {Row} */
const pick = (params, names) =>
  Object.fromEntries(names.filter((name) => name in params).map((name) => [name, params[name]]));

/** @param {Row} row @param {(value: any) => unknown} convert */
const mapValues = (row, convert) =>
  Object.fromEntries(Object.entries(row).map(([name, value]) => [name, convert(value)]));

const WINDOW = ["order", "cursor", "limit", "from", "to"];
const BRANCH = ["leaf", "stopAtId", "stopAtType", "type", "cursor", "limit"];

/**
 * The arguments that are more than the param of their name.
 * @param {Codec} codec
 * @returns {Record<string, (params: Row) => unknown>}
 */
const argumentsFrom = ({ decode }) => ({
  writes: (params) => params.writes.map(decode),
  entries: (params) => params.entries.map(decode),
  payload: ({ payload }) => decode({ payload }).payload,
  fields: ({ fields }) =>
    mapValues(fields, (text) => {
      if (text === null) return null;
      const { payload } = decode({ payload: text });
      if (payload !== null) return payload;
      throw new StoreError("invalid", "as a value, null would remove the field");
    }),
  page: (params) => pick(params, ["limit", "cursor"]),
  point: ({ at, before = false }) => ({ at, before }),
  window: (params) => pick(params, WINDOW),
  scan: (params) => pick(params, [...WINDOW, "type"]),
  branch: (params) => pick(params, BRANCH),
});

/**
 * Each kind of reply, from what the adapter returned.
 * @param {Adapter<any, any>} adapter
 * @param {Codec} codec
 * @returns {Record<(typeof OPERATIONS)[number]["reply"], (returned: any) => unknown>}
 */
function replies(adapter, { encode }) {
  /** @param {Iterable<Row> | AsyncIterable<Row>} rows */
  const many = async (rows, convert = encode) => {
    const converted = [];
    for await (const row of rows) converted.push(convert(row));
    return converted;
  };
  /** @param {Row | null | undefined} row */
  const one = (row) => (row ? encode(row) : null);
  /** @param {Row} row */
  const meta = ({ id, forkedFrom = null }) => ({ id, forkedFrom });

  return {
    Done: () => ({}),
    Committed: (receipt) => (adapter.capabilities?.includes("seq") && receipt) || {},
    Entries: many,
    Meta: meta,
    Sessions: (rows) => many(rows, meta),
    Path: (path) => path,
    Value: one,
    Values: many,
    Elements: many,
    Usage: (rows) => many(rows, (row) => row),
    Totals: (totals) => totals,
    Projection: one,
    Alarm: (at) => at ?? null,
    Entry: one,
    Metadata: (fields) => mapValues(fields, (payload) => encode({ payload }).payload),
    Listing: async ({ sessions, next = null }) => ({ sessions: await many(sessions, meta), next }),
  };
}

/**
 * Finds what answers a request, if there is such a method.
 * @param {Adapter<any, any>} adapter
 * @param {Codec} codec
 * @returns {(method: string, params: Row) => ((call: Call) => Promise<unknown>) | undefined}
 */
export function methods(adapter, codec) {
  const [special, reply] = [argumentsFrom(codec), replies(adapter, codec)];
  return (method, params) => {
    const forms = OPERATIONS.filter((it) => it.wire === method);
    const operation = forms.find((it) => it.selector && it.selector in params) ?? forms[0];
    if (!operation) return undefined;
    return async (call) => {
      if (operation.name === "disconnect" && !adapter.disconnect) return {};
      const name = operation.name === "export" && !adapter.export ? "entries" : operation.name;
      const args = operation.params.map((it) => (it in special ? special[it](params) : params[it]));
      const result = await reply[operation.reply](await call(name, ...args));
      return operation.field ? { [operation.field]: result } : result;
    };
  };
}
