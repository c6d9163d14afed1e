import type { Adapter, Capability, Place } from "../index.mjs";

/** One step of a scenario. Any turn may be played by a process that has played no other. */
export interface Turn {
  /** The store to give to the framework. Where each session has its own, it is that of one session. */
  // biome-ignore lint/suspicious/noExplicitAny: the kit has no framework's types
  store: any;
  /** Gives the store of another session. */
  storeOf(session: string): Promise<Turn["store"]>;
  /** A crash cut this turn short, so a part of it may have been stored. */
  resume: boolean;
  /** JSON that reaches the next turn, like a row in the application's own database. */
  // biome-ignore lint/suspicious/noExplicitAny: each scenario has fields of its own
  carry: Record<string, any>;
  /** Makes a value part of the turn's outcome. `due` is what was put in, if that is known. */
  saw(label: string, value: unknown, due?: unknown): void;
}

/** A few turns of an application on the store, which must end the same way every time. */
export interface Scenario<Given = Turn> {
  /** Its rules are `scenario.NAME` and `scenario.NAME.*`. */
  name: string;
  /** Each turn, by what a history is to call it. What it returns is part of the outcome. */
  turns: Record<string, (turn: Given) => unknown>;
  /** What it does, in a sentence. */
  summary?: string;
  /** The capabilities that it uses. */
  needs?: Capability[];
}

/** Tells of something that must happen once, such as a payment. Only turns listen. */
export function effect(name: string): void;

/** Tells that a person has answered a question, which they should be asked only once. */
export function approval(question: string): void;

/**
 * The store's claims. Giving `destroy` claims `server`. `capabilities` are promises beyond what
 * the framework needs, such as `atomic-commit`.
 */
export type Options<Arguments extends unknown[] = never> = Pick<
  Adapter<unknown>,
  "name" | "durability" | "writers" | "errorKind" | "destroy" | "capabilities"
> & {
  /** A second factory, which opens the same data with a wrong key or setting. */
  wrongKey?: (...where: Arguments) => unknown;
  /** Those of your own application, beside the binding's. */
  scenarios?: Scenario[];
};

/**
 * Serves a store on stdin and stdout, and ends the process when stdin closes. The factory returns
 * the store or a promise of it. Or it is a generator, which yields the store and then closes it.
 */
export type Serve<Arguments extends unknown[]> = (
  factory: (...where: Arguments) => unknown,
  options: Options<Arguments>,
) => Promise<never>;

/** For a `BaseCheckpointSaver`. */
export const langgraph: {
  serve: Serve<[place: Place]>;
  /**
   * A scenario of your own graph, for `serve`.
   * @param graph A compiled graph, or its builder. The store under test replaces its checkpointer.
   * @param inputs What each turn invokes it with. A `Command` with `resume` counts as an approval.
   * @param options For `invoke`, such as `durability`, `context` and `configurable`.
   */
  scenario(name: string, graph: object, inputs: unknown[], options?: object): Scenario;
};
/** For a `MemoryStorage`, or a store that has one. */
export const mastra: { serve: Serve<[place: Place]> };
/** For a `Session` of the OpenAI Agents SDK. */
export const openaiAgents: { serve: Serve<[place: Place, session: string]> };
