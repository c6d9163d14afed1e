// A thread under a real agent with its memory, and a model that answers from a script.
/** @import { Row } from "../transcript.mjs" */
/** @import { BindingTurn } from "./scenario.mjs" */
import { setTimeout } from "node:timers/promises";
import { SIGNATURE, THOUGHT } from "../messages/samples.mjs";
import { text } from "./rows.mjs";
import { effect, needed, SESSION, USERS } from "./scenario.mjs";

/**
 * One run of the agent.
 * @typedef {object} Exchange
 * @property {string} topic The question and the answer name it.
 * @property {Row[]} [files] What the question has beside its text.
 * @property {[tool: string, input: Row][]} [calls] What the model calls at once, before it answers.
 */

/** @type {Promise<Row> | undefined} */
let loading;

export function load() {
  const core = ["./agent", "./logger", "./storage", "./tools"];
  const parts = () => [needed("@mastra/memory"), ...core.map((it) => needed("@mastra/core", it))];
  loading ??= Promise.all(parts()).then((modules) => Object.assign({}, ...modules));
  return loading;
}

/** Stores order by the agent's clock, which may run a little ahead. A person is never that quick. */
const pause = () => setTimeout(5);

/** @param {any} value @returns {any} Without the times that the agent stamps on each part. */
function timeless(value) {
  if (Array.isArray(value)) return value.map(timeless);
  if (value?.constructor !== Object) return value;
  const fields = Object.entries(value).filter(([name]) => !/^(created|updated)At$/.test(name));
  return Object.fromEntries(fields.map(([name, it]) => [name, timeless(it)]));
}

/** @param {Row[]} messages The model's or the store's. @returns {string[]} */
const textsOf = (messages) =>
  messages
    .flatMap(({ role, content }) => (role === "system" ? [] : (content?.parts ?? content)))
    .flatMap((part) => (part?.type === "text" ? [part.text] : []));

/** @param {Exchange} exchange @param {string} tag The ids of its calls end in it. */
function scriptedModel({ topic, calls = [] }, tag) {
  const signed = { anthropic: { signature: SIGNATURE } };
  const calling = calls.map(([toolName, input], at) => {
    const toolCallId = `call_${topic}${at}${tag}`;
    return { type: "tool-call", toolCallId, toolName, input: JSON.stringify(input) };
  });
  const replies = [
    ...(calls.length > 0
      ? [[{ type: "reasoning", text: THOUGHT, providerMetadata: signed }, ...calling]]
      : []),
    [{ type: "text", text: `Answer ${topic} ✓` }],
  ];
  /** @type {Row[][]} */
  const prompts = [];
  return {
    specificationVersion: "v2",
    provider: "scripted",
    modelId: "model-1",
    supportedUrls: {},
    prompts,
    /** @param {Row} request */
    async doGenerate({ prompt }) {
      prompts.push(timeless(prompt));
      const content = replies.shift() ?? [];
      const usage = { inputTokens: 1, outputTokens: 1, totalTokens: 2 };
      const finishReason = replies.length > 0 ? "tool-calls" : "stop";
      return { content, usage, finishReason, warnings: [] };
    },
  };
}

/** @param {Row} api @param {string} id */
const toolOf = ({ createTool }, id) =>
  createTool({
    id,
    description: id,
    inputSchema: { type: "object", properties: { order: { type: "number" } } },
    /** @param {Row} input */
    async execute({ order }) {
      effect(`${id} ${order}`);
      return { order, amounts: [250, 2.5], note: null };
    },
  });

export class Chat {
  #turn;
  #api;
  #window;

  /** @param {BindingTurn} turn @param {Row} api @param {Row} where As for `of`. */
  constructor(turn, api, { threadId = SESSION, resourceId = USERS[0], ...options }) {
    this.#turn = turn;
    this.#api = api;
    this.#window = options.lastMessages ?? 10;
    this.where = { threadId, resourceId };
    const all = { generateTitle: false, ...options, lastMessages: this.#window };
    this.memory = new api.Memory({ storage: turn.store, options: all });
    this.memory.__setLogger(api.noopLogger);
    turn.carry[threadId] ??= [];
    /** The texts that the thread is to hold. @type {string[]} */
    this.due = turn.carry[threadId];
  }

  /** @param {BindingTurn} turn @param {Row} [where] `threadId`, `resourceId` and `Memory`'s options. */
  static async of(turn, where = {}) {
    return new Chat(turn, await load(), where);
  }

  /**
   * @param {Exchange} exchange @param {Row} [options] For `generate`, and `thread` for a new one's fields.
   * @returns {Promise<string>} The system messages that the model got.
   */
  async generate(exchange, { thread, ...options } = {}) {
    // A model that is asked again makes up other ids.
    const model = scriptedModel(exchange, this.#turn.resume ? "_again" : "");
    const names = ["find", "pay"].filter((name) => exchange.calls?.some(([it]) => it === name));
    const tools = Object.fromEntries(names.map((it) => [it, toolOf(this.#api, it)]));
    const own = { id: "shop", name: "shop", instructions: "Help." };
    const agent = new this.#api.Agent({ ...own, model, tools, memory: this.memory });
    agent.__setLogger(this.#api.noopLogger);
    const { threadId, resourceId } = this.where;
    const question = `About ${exchange.topic}.`;
    const content = [{ type: "text", text: question }, ...(exchange.files ?? [])];
    const memory = { thread: { id: threadId, title: "A chat", ...thread }, resource: resourceId };
    await pause();
    await agent.generate([{ role: "user", content }], { memory, ...options });

    const [prompt = []] = model.prompts;
    const due = [...this.due.slice(-this.#window), question];
    this.#turn.saw("the texts that the model got", textsOf(prompt), due);
    this.#turn.saw(
      "the model's prompt",
      prompt.filter((it) => it.role !== "system"),
    );
    this.due.push(question, `Answer ${exchange.topic} ✓`);
    return prompt.flatMap((it) => (it.role === "system" ? it.content : [])).join("\n");
  }

  /** @param {Row} [query] @returns {Promise<Row[]>} */
  async recall(query) {
    return (await this.memory.recall({ ...this.where, perPage: false, ...query })).messages;
  }

  /** @param {Row} [query] For `recall`. */
  async look(query, due = this.due) {
    const messages = await this.recall(query);
    const call = `recall(${text({ threadId: this.where.threadId, ...query })}).messages`;
    this.#turn.saw(`${call}: texts`, textsOf(messages), due);
    // A store may add its own columns.
    const seen = messages.map(({ role, threadId, resourceId, content }) => ({
      role,
      threadId,
      resourceId,
      content,
    }));
    this.#turn.saw(call, timeless(seen));
  }
}
