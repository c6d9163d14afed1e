import type { ErrorKind, Json, Place } from "./index.mjs";

type Awaitable<T> = T | PromiseLike<T>;

/** Something a host offers beyond turns, cancelling, resuming and a transcript. */
export type Feature =
  | "nested-tools"
  | "sessionless"
  | "detached"
  | "removable-policy"
  | "context"
  | "state"
  | "binary-state"
  | "background"
  | "admission"
  | "compaction"
  | "repeats-tools"
  | "server";

/** A request to run the tool `name` with its one argument. */
export interface ToolCall {
  id: string;
  name: string;
  input: string;
}

export type Message =
  | { role: "user"; text: string }
  | { role: "assistant"; text: string; calls: ToolCall[] }
  | { role: "tool"; call: string; status: "ok" | "error" | "aborted" | "unknown"; text: string };

/** What the model answers. A reply with no calls ends the turn. */
export interface Reply {
  text: string;
  calls: ToolCall[];
  model: string;
  inputTokens: number;
  contextWindow: number;
}

/** The row derived from a session's newest successful model call. */
export interface LatestContext {
  model: string;
  inputTokens: number;
  contextWindow: number;
  /** The number of messages of each role in the request. */
  composition: { user: number; assistant: number; tool: number };
}

/** All that one instance may use. A call that the harness fails rejects with a `StoreError`. */
export interface World extends Place {
  /** The most sessions that the place may hold, under `admission`. */
  cap?: number;
  /** Milliseconds since the Unix epoch, which only the harness moves. */
  now(): number;
  model(session: string | null, messages: Message[]): Promise<Reply>;
  /** Runs a tool's body, and gives its output. */
  tool(session: string, call: ToolCall): Promise<string>;
}

/** A host's claims and entry points. `H` is one instance, whose calls may overlap. */
export interface HostAdapter<H> {
  /** The name shown in reports. */
  name: string;
  /** What a checkpoint survives. */
  durability: "none" | "restart" | "process" | "power";
  capabilities?: readonly Feature[];
  /** The kind of an error that the host throws. With none, the outcome is unknown. */
  errorKind?(error: Error): ErrorKind | undefined;

  start(world: World): Awaitable<H>;
  stop?(host: H): unknown;
  /** Adds a user message, and runs the turn to its end. */
  send(host: H, session: string, text: string): unknown;
  /** Finishes the session's interrupted turn, if it has one. */
  resume(host: H, session: string): unknown;
  /** Tells the running turn to start nothing more. */
  cancel(host: H, session: string): unknown;
  transcript(host: H, session: string): Awaitable<Iterable<Message>>;

  destroy?(place: Place): unknown;
  callNested?(host: H, session: string, parent: string, call: ToolCall): Awaitable<string>;
  ask?(host: H, session: string | null, text: string): Awaitable<string>;
  removeCheckpoints?(host: H): unknown;
  context?(host: H, session: string): Awaitable<LatestContext | null | undefined>;
  setState?(host: H, session: string, key: string, value: Json | Uint8Array): unknown;
  state?(host: H, session: string): Awaitable<Record<string, Json | Uint8Array>>;
  schedule?(host: H, session: string, call: ToolCall): unknown;
  alarm?(host: H, session: string): Awaitable<number | null | undefined>;
  fireAlarm?(host: H, session: string): unknown;
  /** Shortens the context that later turns give the model, durably, whatever its size now. */
  compact?(host: H, session: string): unknown;
}

/** Serves the host on stdin and stdout, and ends the process when stdin closes. */
export function serveHost<H>(adapter: HostAdapter<H>): Promise<never>;
