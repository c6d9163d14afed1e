// The graphs of LangGraph's scenarios. Each is made from the framework's exports.
/** @import { Row } from "../transcript.mjs" */
import { builtInValues } from "../messages/langgraph.mjs";
import { PNG, PNG_URL, SIGNATURE, THOUGHT } from "../messages/samples.mjs";
import { effect, NotApplicable, needed } from "./scenario.mjs";

/** @typedef {(api: Row) => any} Graph */

/** More than ten, so that a saver which sorts their numbers as text shows it. */
export const WORKERS = 12;

/** What a node throws while its service is down. */
export class Outage extends Error {}

/** @type {Promise<Row> | undefined} */
let loading;

export function load() {
  const parts = () => [needed("@langchain/langgraph"), needed("@langchain/core", "./messages")];
  loading ??= Promise.all(parts()).then((modules) => Object.assign({}, ...modules));
  return loading;
}

/** @param {unknown[]} old @param {unknown[]} more */
const extend = (old, more) => [...old, ...more];

/** @param {Row} api */
const list = ({ Annotation }) => Annotation({ reducer: extend, default: () => [] });

/** @param {Row} api @param {Row} [channels] */
const builder = (api, channels = { log: list(api) }) =>
  new api.StateGraph(api.Annotation.Root({ topic: api.Annotation(), ...channels }));

/** @param {any} graph A builder. @param {Row} nodes @param {Row} [options] */
function chain(graph, nodes, options) {
  let last = "__start__";
  for (const [name, node] of Object.entries(nodes)) {
    graph.addNode(name, node).addEdge(last, name);
    last = name;
  }
  return graph.compile(options);
}

/** @param {string} name */
const doing = (name) => (/** @type {Row} */ state) => {
  effect(`${name} ${state.topic}`);
  return { log: [`${name} ${state.topic}`] };
};

/** A question, two calls at once, their results, and the answer.
 * @param {Row} api @param {number} order */
export function exchange({ AIMessage, HumanMessage, ToolMessage }, order) {
  const image = { type: "image_url", image_url: { url: PNG_URL } };
  const thinking = { type: "thinking", thinking: THOUGHT, signature: SIGNATURE };
  const calls = ["find", "pay"].map((name) => ({ id: name + order, name, args: { order } }));
  /** @param {string} name @param {unknown} artifact */
  const result = (name, artifact) =>
    new ToolMessage({ id: name[0] + order, content: "ok", tool_call_id: name + order, artifact });
  const question = [{ type: "text", text: `Pay order ${order} ✓` }, image];
  return [
    new HumanMessage({ id: `h${order}`, content: question }),
    new AIMessage({ id: `c${order}`, content: [thinking], tool_calls: calls }),
    result("find", PNG),
    result("pay", { cents: 250 }),
    new AIMessage({ id: `a${order}`, content: "Done." }),
  ];
}

/** @type {Graph} */
export function agent(api) {
  /** @param {Row} state */
  function model({ messages }) {
    const { id } = messages.at(-1);
    return { messages: [exchange(api, Number(id.slice(1))).at(id[0] === "h" ? 1 : -1)] };
  }
  /** @param {Row} call */
  function tool({ id, name, args }) {
    effect(`${name} ${args.order}`);
    return { messages: exchange(api, args.order).filter((it) => it.tool_call_id === id) };
  }
  /** @param {Row} state */
  function route({ messages }) {
    const calls = messages.at(-1).tool_calls;
    return calls.length > 0
      ? calls.map((/** @type {Row} */ it) => new api.Send("tool", it))
      : api.END;
  }
  const graph = new api.StateGraph(api.MessagesAnnotation);
  graph.addNode("model", model).addNode("tool", tool).addEdge("tool", "model");
  return graph.addEdge(api.START, "model").addConditionalEdges("model", route).compile();
}

/** @type {Graph} */
export function approvals(api) {
  const ask = () => ({ log: [api.interrupt("Refund the order?"), api.interrupt({ amount: 250 })] });
  const graph = builder(api).addNode("ask", ask).addNode("notify", doing("notify"));
  graph.addNode("refund", doing("refund")).addEdge(["ask", "notify"], "refund");
  return graph.addEdge(api.START, "ask").addEdge(api.START, "notify").compile();
}

/** @type {Graph} */
export function nested(api) {
  const ask = () => ({ topic: api.interrupt("Which order?") });
  /** @param {string} name @param {unknown} inner */
  const around = (name, inner) => chain(builder(api), { before: doing(`enter ${name}`), inner });
  const innermost = chain(builder(api), { ask, act: doing("act on") });
  return around("root", around("team", around("agent", innermost)));
}

/** Its subgraph keeps a state of its own from one run to the next. @type {Graph} */
export function withAMemory(api) {
  /** @param {Row} state */
  const note = ({ notes, topic }) => ({ notes: [topic], topic: [...notes, topic].join("+") });
  const expert = chain(builder(api, { notes: list(api) }), { note }, { checkpointer: true });
  return chain(builder(api), { expert });
}

/** @param {boolean} isDown @returns {Graph} */
const fanOut = (isDown) => (api) => {
  /** @param {Row} state */
  function work(state) {
    if (isDown && state.topic === "all") throw new Outage();
    if (state.topic === WORKERS - 1) api.interrupt("The last one too?");
    return doing("work on")(state);
  }
  const spread = () =>
    Array.from({ length: WORKERS }, (_, topic) => new api.Send("work", { topic }));
  const graph = builder(api).addNode("work", work).addNode("join", work).addEdge("work", "join");
  return graph.addConditionalEdges(api.START, spread).compile();
};
export const [failingFanOut, workingFanOut] = [fanOut(true), fanOut(false)];

const WRITING = { plan: doing("plan"), write: doing("write about") };

/** @type {Graph} */
export const writer = (api) => chain(builder(api), WRITING);

/** @type {Graph} */
export function typed(api) {
  const ask = (/** @type {Row} */ { values }) => ({ copy: api.interrupt(values.tags) });
  const graph = builder(api, { values: api.Annotation(), copy: api.Annotation() });
  return chain(graph, { fill: () => ({ values: builtInValues() }), ask });
}

/** @type {Graph} */
export function summarising(api) {
  /** @param {Row} state */
  const reply = ({ messages }) => ({
    messages: [new api.AIMessage({ id: `to ${messages.at(-1).id}`, content: "ok" })],
  });
  /** @param {{ messages: Row[] }} state */
  function shorten({ messages }) {
    if (messages.length <= 2) return { messages: [] };
    const ids = messages.slice(0, -1).map((it) => it.id);
    const summary = new api.SystemMessage({ id: `up to ${ids.at(-1)}`, content: ids.join(" ") });
    const removal = new api.RemoveMessage({ id: api.REMOVE_ALL_MESSAGES });
    return { messages: [removal, summary, messages.at(-1)] };
  }
  return chain(new api.StateGraph(api.MessagesAnnotation), { reply, shorten });
}

/** Its log is rebuilt from the latest snapshot and the writes since. @type {Graph} */
export function withDeltas(api) {
  if (!api.DeltaChannel) throw new NotApplicable("needs a release that has DeltaChannel");
  /** @param {unknown[]} old @param {unknown[][]} writes */
  const reducer = (old, writes) => extend(old, writes.flat());
  const log = new api.DeltaChannel(reducer, { snapshotFrequency: 5 });
  return chain(builder(api, { log }), WRITING);
}

/** @type {Graph} */
export function workflow({ entrypoint, getPreviousState, interrupt, task }) {
  const step = task("step", (/** @type {string} */ name) => {
    effect(name);
    return name.toUpperCase();
  });
  return entrypoint("run", async (/** @type {string} */ topic) => {
    const [previous, draft] = [getPreviousState(), await step(`draft ${topic}`)];
    const verdict = previous ? "as before" : interrupt(draft);
    return [...(previous ?? []), draft, await step(`send ${topic}, ${verdict}`)];
  });
}
