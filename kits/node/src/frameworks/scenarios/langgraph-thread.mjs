// A thread of a real graph, driven as an application would, also after a kill.
/** @import { Scenario, Turn } from "../index.mjs" */
/** @import { Row } from "../transcript.mjs" */
import { isSame } from "../answers.mjs";
import { text } from "./rows.mjs";
import { approval, SESSION } from "./scenario.mjs";

/** For each unfinished task, in the innermost graphs, the questions that it waits on.
 * @param {Row} state @returns {unknown[][]} */
function waiting(state) {
  return state.tasks.flatMap((/** @type {Row} */ task) => {
    if (task.result !== undefined) return [];
    if (!task.state?.tasks) return [task.interrupts.map((/** @type {Row} */ it) => it.value)];
    const inner = waiting(task.state);
    return inner.length > 0 ? inner : [[]];
  });
}

/** What an application would note, to know later whether its next message got through.
 * @param {Row} state */
const positionOf = (state) => ({
  checkpoint: state.config.configurable?.checkpoint_id ?? null,
  asked: waiting(state).flat().map(text),
});

export class Thread {
  #turn;
  #name;
  #options;

  /** @param {Turn} turn @param {any} graph Compiled, or else a builder.
   * @param {Row} options For `invoke`. */
  constructor(turn, graph, options, name = SESSION) {
    this.graph = graph.addNode ? graph.compile() : graph.withConfig({});
    this.graph.checkpointer = turn.store;
    this.config = { configurable: { ...options.configurable, thread_id: name } };
    this.#turn = turn;
    this.#name = name;
    this.#options = options;
  }

  /** @param {unknown} message @param {Row} config */
  async invoke(message, config = this.config) {
    await this.graph.invoke(message, { ...this.#options, ...config });
  }

  /** @param {Row} config @returns {Promise<Row>} */
  state(config = this.config) {
    return this.graph.getState(config, { subgraphs: true });
  }

  /** @param {Row} [query] @returns {Promise<Row[]>} */
  async history(query) {
    const states = [];
    for await (const state of this.graph.getStateHistory(this.config, query)) states.push(state);
    return states;
  }

  /** Sends an input or an answer, unless it got through before a kill, and then looks.
   * @param {any} message @param {unknown} [due] */
  async send(message, due) {
    const last = this.#turn.carry[this.#name] ?? { checkpoint: null, asked: [] };
    const state = this.#turn.resume ? await this.state() : undefined;
    if (!state || isSame(positionOf(state), last)) {
      if (message?.lg_name === "Command" && message.resume !== undefined) {
        approval(last.asked.join(", "));
      }
      await this.invoke(message);
    } else {
      const tasks = waiting(state);
      if (tasks.length === 0 || tasks.some((it) => it.length === 0)) await this.invoke(null);
    }
    await this.look(due);
  }

  /** @param {unknown} [due] */
  async look(due) {
    const [state, call] = [await this.state(), `getState(${text(this.#name)})`];
    this.#turn.carry[this.#name] = positionOf(state);
    this.#turn.saw(`${call}.values`, state.values, due);
    this.#turn.saw(`${call}.interrupts`, waiting(state).flat());
  }
}

/** Unlike `structuredClone`, it keeps the classes of messages and commands.
 * @param {any} value @returns {any} */
function copyOf(value) {
  if (Array.isArray(value)) return value.map(copyOf);
  const isPlain = value?.constructor === Object || value?.lc_serializable || value?.lg_name;
  if (!isPlain) return value;
  const fields = Object.entries(value).map(([name, it]) => [name, copyOf(it)]);
  return Object.setPrototypeOf(
    { ...value, ...Object.fromEntries(fields) },
    Object.getPrototypeOf(value),
  );
}

/** @type {typeof import("../index.mjs").langgraph.scenario} */
export function scenario(name, graph, inputs, options = {}) {
  /** @type {Scenario["turns"]} */
  const turns = {};
  for (const [at, input] of inputs.entries()) {
    // A graph may change its input, such as by giving a message an id.
    turns[`invoke with input ${at + 1}`] = (turn) =>
      new Thread(turn, graph, options).send(copyOf(input));
  }
  turns.getState = (turn) => new Thread(turn, graph, options).look();
  return { name, turns, summary: `The graph is invoked with ${inputs.length} inputs.` };
}
