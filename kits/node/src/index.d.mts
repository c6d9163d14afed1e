/** Every kind but `io` is a refusal: it promises that nothing changed. */
export type ErrorKind =
  | "not_found"
  | "already_exists"
  | "invalid"
  | "conflict"
  | "busy"
  | "corrupt"
  | "unsupported"
  | "io";

/** Something a store offers beyond `commit` and `entries`. */
export type Capability =
  | "lifecycle"
  | "listing"
  | "delete"
  | "fork"
  | "fork-at"
  | "transfer"
  | "log-file"
  | "checksums"
  | "server"
  | "atomic-commit"
  | "checked-entries"
  | "verbatim"
  | "exact-numbers"
  | "seq"
  | "conditional-commit"
  | "values"
  | "binary-values"
  | "lists"
  | "usage"
  | "projections"
  | "alarms"
  | "scans"
  | "flush"
  | "retention"
  | "ordered"
  | "rewind"
  | "update"
  | "compact"
  | "recent"
  | "metadata"
  | "paged-listing"
  | "owners"
  | "pop"
  | "lazy-sessions"
  | "one-write"
  | "permanent-values"
  | "fork-new-ids"
  | "single-writer-sessions"
  | "wrong-key"
  | "overlap";

export type Json = null | boolean | number | string | Json[] | { [key: string]: Json };

/** A file store keeps everything under `dir`. A `server` store keys its data by `namespace`. */
export interface Place {
  dir: string;
  namespace: string;
  /** Whose sessions the connection reaches, under `owners`. */
  owner?: string;
  /** Where to connect, with `--server` or `--upstream`. It may differ for each connection. */
  host?: string;
  port?: number;
  /** The same address with a user and a password, if the server is a preset. */
  url?: string;
  /** Under `wrong-key`: open the same data with a wrong key or setting. */
  wrongKey?: boolean;
}

/** One record of a log. A store that claims `seq` adds `seq` and `timestamp`. */
export interface Entry<P = Json> {
  id: string;
  parent: string | null;
  type: string;
  payload: P;
  seq?: number;
  timestamp?: number;
}

export interface Meta {
  id: string;
  forkedFrom?: string | null;
}
export interface Totals {
  messages: number;
  input: number;
  output: number;
  cost: number;
}
export interface Receipt {
  first: number;
  seqs: number[];
  timestamp: number;
  totals?: Totals;
}
export interface Element<P = Json> {
  payload: P;
  seq: number;
}
export interface Projection<P = Json> {
  name: string;
  source: string;
  order: number;
  payload: P;
}
export type Data<P = Json> = { payload: P } | { bytes: Uint8Array };
export type Value<P = Json> = { key: string; seq?: number } & Data<P>;

export interface Usage {
  id: string;
  entry: string | null;
  input: number;
  output: number;
  cost: number;
  adjustment: boolean;
  seq?: number;
}

/** One change in a commit. A store is sent only the kinds that its capabilities cover. */
export type Write<P = Json> =
  | ({ kind: "entry" } & Entry<P>)
  | ({ kind: "set-value"; namespace: string; key: string } & Data<P>)
  | { kind: "delete-value" | "delete-list"; namespace: string; key: string }
  | { kind: "append-element"; namespace: string; key: string; payload: P }
  | ({ kind: "usage" } & Usage)
  | ({ kind: "projection" } & Projection<P>)
  | { kind: "alarm"; at: number | null };

/** `cursor` is the sequence number of the previous page's last row. */
export interface Page {
  order: "asc" | "desc";
  cursor?: number;
  limit?: number;
}
/** `from` and `to` are sequence numbers, both included. */
export interface Window extends Page {
  from?: number;
  to?: number;
}
export interface Scan extends Window {
  type?: string;
}
export interface ForkPoint {
  at: string;
  before: boolean;
}

export interface Branch {
  leaf: string;
  stopAtId?: string;
  stopAtType?: string;
  type?: string;
  cursor?: number;
  limit?: number;
}

/** `cursor` is the `next` of the page before. */
export interface ListPage {
  limit: number;
  cursor?: string;
}
/** `next` is null or absent on the last page. */
export interface Listing {
  sessions: Iterable<Meta> | AsyncIterable<Meta>;
  next?: string | null;
}

type Awaitable<T> = T | PromiseLike<T>;
type Many<T> = Awaitable<Iterable<T> | AsyncIterable<T>>;
type Maybe<T> = Awaitable<T | null | undefined>;

/**
 * A store's claims and methods. `S` is what `connect` returns. `P` is a payload: a parsed value,
 * or `string` under `payloads: "text"`. `W` narrows the writes to those that the claims allow.
 */
export interface Adapter<S, P = Json, W = Write<P>> {
  name: string;
  /** What acknowledged data survives. */
  durability: "none" | "restart" | "process" | "power";
  /** How many connections may share a place; `one` by default. */
  writers?: "one" | "many";
  capabilities?: readonly Capability[];
  /** Whether payloads are parsed values (the default) or JSON text. */
  payloads?: "values" | "text";
  /** The kind of an error that the store throws. With none, the outcome is unknown. */
  errorKind?(error: Error): ErrorKind | undefined;

  connect(place: Place): Awaitable<S>;
  disconnect?(store: S): unknown;
  /** Returns a `Receipt` under `seq`; any other result is ignored. */
  commit(store: S, session: string, writes: W[]): unknown;
  entries(store: S, session: string): Many<Entry<P>>;

  destroy?(place: Place): unknown;
  commitIf?(store: S, session: string, expectedSeq: number, writes: W[]): Awaitable<Receipt>;
  create?(store: S, session: string): Awaitable<Meta>;
  open?(store: S, session: string): Awaitable<Meta>;
  list?(store: S): Many<Meta>;
  delete?(store: S, session: string): unknown;
  fork?(store: S, source: string, session: string): Awaitable<Meta>;
  forkAt?(store: S, source: string, session: string, point: ForkPoint): Awaitable<Meta>;
  /** `entries` by default. */
  export?(store: S, session: string): Many<Entry<P>>;
  import?(store: S, session: string, entries: Entry<P>[]): unknown;
  locate?(store: S, session: string): Awaitable<string>;
  value?(store: S, session: string, namespace: string, key: string): Maybe<Value<P>>;
  values?(store: S, session: string, namespace: string, prefix: string): Many<Value<P>>;
  elements?(
    store: S,
    session: string,
    namespace: string,
    key: string,
    window: Page,
  ): Many<Element<P>>;
  usage?(store: S, session: string, window: Window): Many<Usage>;
  totals?(store: S, session: string): Awaitable<Totals>;
  projection?(store: S, session: string, name: string): Maybe<Projection<P>>;
  alarm?(store: S, session: string): Maybe<number>;
  entry?(store: S, session: string, id: string): Maybe<Entry<P>>;
  scan?(store: S, session: string, scan: Scan): Many<Entry<P>>;
  branch?(store: S, session: string, branch: Branch): Many<Entry<P>>;
  flush?(store: S): unknown;
  pop?(store: S, session: string): Maybe<Entry<P>>;
  rewind?(store: S, session: string, to: string): unknown;
  update?(store: S, session: string, id: string, payload: P): unknown;
  compact?(store: S, session: string, through: string, entries: Entry<P>[]): unknown;
  recent?(store: S, session: string, last: number): Many<Entry<P>>;
  /** A field that is null is to be removed. */
  annotate?(store: S, session: string, fields: Record<string, P | null>): unknown;
  metadata?(store: S, session: string): Awaitable<Record<string, P>>;
  listPage?(store: S, page: ListPage): Awaitable<Listing>;
}

/** An error whose kind the suite can judge. */
export class StoreError extends Error {
  constructor(kind: ErrorKind, message?: string, options?: { cause?: unknown });
  readonly kind: ErrorKind;
}

/** Serves the adapter on stdin and stdout, and ends the process when stdin closes. */
export function serve<S, W extends Entry<string> | Write<string> = Write<string>>(
  adapter: Adapter<S, string, W> & { payloads: "text" },
): Promise<never>;
export function serve<S, W extends Entry | Write = Write>(
  adapter: Adapter<S, Json, W> & { payloads?: "values" },
): Promise<never>;
