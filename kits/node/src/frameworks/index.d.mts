import type { Adapter, Place } from "../index.mjs";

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
export const langgraph: { serve: Serve<[place: Place]> };
/** For a `MemoryStorage`, or a store that has one. */
export const mastra: { serve: Serve<[place: Place]> };
/** For a `Session` of the OpenAI Agents SDK. */
export const openaiAgents: { serve: Serve<[place: Place, session: string]> };
