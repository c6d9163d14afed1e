// What LangGraph's manual promises of persistence, as turns of real graphs.
/** @import { Row } from "../transcript.mjs" */
/** @import { Graph } from "./langgraph-graphs.mjs" */
/** @import { BindingTurn as Turn, Stage } from "./scenario.mjs" */
import { builtInValues } from "../messages/langgraph.mjs";
import * as graphs from "./langgraph-graphs.mjs";
import { Thread } from "./langgraph-thread.mjs";
import { NotApplicable, needed, SESSION, USERS } from "./scenario.mjs";

/** @typedef {(turn: Turn) => Promise<void>} Play */

/** @type {Map<Graph, unknown>} */
const compiled = new Map();

/** @param {Turn} turn @param {Graph} graph */
async function threadOf(turn, graph, name = SESSION) {
  if (!compiled.has(graph)) compiled.set(graph, graph(await graphs.load()));
  return new Thread(turn, compiled.get(graph), { durability: "sync" }, name);
}

/** @param {Play} play @returns {Play} */
const withHistory = (play) => (turn) => {
  if (turn.binding.isShallow)
    throw new NotApplicable("needs a saver that keeps earlier checkpoints");
  return play(turn);
};

/** @param {Graph} graph @param {unknown} message @param {unknown} [due] @returns {Play} */
const send = (graph, message, due) => async (turn) =>
  (await threadOf(turn, graph)).send(structuredClone(message), due);

/** @param {Graph} graph @param {unknown} resume @param {unknown} [due] @returns {Play} */
const answer = (graph, resume, due) => async (turn) => {
  const { Command } = await graphs.load();
  await (await threadOf(turn, graph)).send(new Command({ resume }), due);
};

/** @param {Graph} graph @param {unknown} [due] @returns {Play} */
const look = (graph, due) => async (turn) => (await threadOf(turn, graph)).look(due);

/** @param {string[]} topics */
const written = (...topics) => ({
  topic: topics.at(-1),
  log: topics.flatMap((it) => [`plan ${it}`, `write about ${it}`]),
});

/** @param {Graph} graph @param {string[]} topics Those of all runs so far. */
const story = (graph, ...topics) => send(graph, { topic: topics.at(-1) }, written(...topics));

/** @param {number[]} orders Those of all runs so far. @returns {Play} */
const pay =
  (...orders) =>
  async (turn) => {
    const api = await graphs.load();
    const due = { messages: orders.flatMap((it) => graphs.exchange(api, it)) };
    const [question] = graphs.exchange(api, orders.length);
    await (await threadOf(turn, graphs.agent)).send({ messages: [question] }, due);
  };

/** @param {number} count Of the workers that have finished. */
const worked = (count) => ({
  topic: "all",
  log: Array.from({ length: count }, (_, at) => `work on ${at}`),
});

/** @type {Play} */
async function finishAndFail(turn) {
  await answer(
    graphs.failingFanOut,
    "yes",
  )(turn).catch((error) => {
    if (!(error instanceof graphs.Outage)) throw error;
  });
  await look(graphs.failingFanOut, worked(graphs.WORKERS))(turn);
}

/** @type {Play} */
async function retry(turn) {
  const thread = await threadOf(turn, graphs.workingFanOut);
  await thread.invoke(null);
  await thread.look();
}

/** @param {Row | undefined} config */
const idOf = (config) => config?.configurable.checkpoint_id ?? null;

/** @type {Play} */
async function firstStory(turn) {
  await story(graphs.writer, "cats")(turn);
  const [latest, planned] = await (await threadOf(turn, graphs.writer)).history();
  Object.assign(turn.carry, { fork: planned?.config, branches: { cats: latest?.config } });
  turn.saw("getStateHistory()[1].next", planned?.next);
}

/** @param {string} topic @returns {Play} */
const branch = (topic) => async (turn) => {
  const thread = await threadOf(turn, graphs.writer);
  await thread.invoke(null, await thread.graph.updateState(turn.carry.fork, { topic }));
  turn.carry.branches[topic] = (await thread.state()).config;
  await branches(turn);
};

/** @type {Play} */
async function branches(turn) {
  const thread = await threadOf(turn, graphs.writer);
  for (const topic of Object.keys(turn.carry.branches).sort()) {
    const { values, parentConfig } = await thread.state(turn.carry.branches[topic]);
    const due = { topic, log: ["plan cats", `write about ${topic}`] };
    turn.saw(`getState(the branch ${topic}).values`, values, due);
    const before = await thread.state(parentConfig);
    const earlier = topic === "cats" ? before : await thread.state(before.parentConfig);
    const [fork, found] = [turn.carry.fork, earlier.config].map(idOf);
    turn.saw(`getState(the branch ${topic}) descends from the fork`, found === fork, true);
  }
  turn.saw("getState(the fork).values", (await thread.state(turn.carry.fork)).values);
}

/** @type {Play} */
async function history(turn) {
  const thread = await threadOf(turn, graphs.writer);
  /** @param {Row} [query] */
  async function ask(query) {
    const states = await thread.history(query);
    const words = query ? JSON.stringify({ ...query, before: query.before && "the third" }) : "";
    const seen = states.map(({ metadata: { step, source }, next, values }) => ({
      step,
      source,
      next,
      values,
    }));
    turn.saw(`getStateHistory(${words})`, seen);
    return states;
  }
  const states = await ask();
  const [ids, parents] = ["config", "parentConfig"].map((name) =>
    states.map((it) => idOf(it[name])),
  );
  turn.saw("getStateHistory(): parents", parents, [...ids.slice(1), null]);
  const page = await ask({ limit: 3 });
  await ask({ limit: 3, before: page.at(-1)?.config });
  await ask({ filter: { source: "input" } });
  await ask({ filter: { step: 1 }, limit: 1 });
}

/** @param {number[]} rounds All so far. @returns {Play} */
const eachUser =
  (...rounds) =>
  async (turn) => {
    for (const user of USERS) {
      const due = written(...rounds.map((it) => `${user}/${it}`));
      await (await threadOf(turn, graphs.writer, user)).send({ topic: due.topic }, due);
    }
  };

/** @type {Play} */
async function lookAtEachUser(turn) {
  for (const user of [...USERS, "ann"]) await (await threadOf(turn, graphs.writer, user)).look();
}

/** @type {Play} */
async function deleteThread(turn) {
  await turn.store.deleteThread(SESSION);
  await look(graphs.nested, {})(turn);
}

/** @param {string} id */
const say = (id) => send(graphs.summarising, { messages: [{ role: "user", content: "hi", id }] });

/** Before the format 4, a checkpoint's sends were the pending writes of its parent. */
const SENDS = "__pregel_tasks";
const OLDER_IDS = [1, 2].map((it) => `1f0f0000-0000-600${it}-8000-000000000000`);
const OLDER_SENDS = [1, 2].map((args) => ({ node: "worker", args }));

/** @param {string} [id] */
const checkpointAt = (id) => ({
  configurable: { thread_id: SESSION, checkpoint_ns: "", checkpoint_id: id },
});

/** @type {Play} */
async function putOlderCheckpoints({ store }) {
  const { emptyCheckpoint } = await graphs.load();
  if (emptyCheckpoint().v < 4) throw new NotApplicable("needs a LangGraph with the format 4");
  for (const [step, id] of OLDER_IDS.entries()) {
    const [checkpoint, parent] = [{ ...emptyCheckpoint(), v: 3, id }, OLDER_IDS[step - 1]];
    await store.put(checkpointAt(parent), checkpoint, { source: "loop", step, parents: {} }, {});
    const sends = OLDER_SENDS.map((it) => [SENDS, it]);
    if (!parent) await store.putWrites(checkpointAt(id), sends, id);
  }
}

/** @type {Play} */
async function readOlderSends(turn) {
  const saved = await turn.store.getTuple(checkpointAt(OLDER_IDS[1]));
  const sends = saved?.checkpoint.channel_values[SENDS] ?? [];
  turn.saw(`getTuple(of the format 3).checkpoint.channel_values.${SENDS}`, sends, OLDER_SENDS);
}

/** @type {Stage["scenarios"]} */
const scenarios = [
  {
    name: "tools",
    summary: "An agent makes two tool calls at once, in each of two runs.",
    turns: { "ask, with an image": pay(1), "ask again": pay(1, 2), getState: look(graphs.agent) },
  },
  {
    name: "approvals",
    summary: "A node is interrupted twice, beside one that has finished.",
    turns: {
      "invoke, up to an interrupt": send(graphs.approvals, { topic: "order 7" }),
      "answer, up to a second interrupt": answer(graphs.approvals, "yes"),
      "answer again": answer(graphs.approvals, "by card"),
      getState: look(graphs.approvals),
    },
  },
  {
    name: "subgraphs",
    summary: "A subgraph at the depth of three is interrupted and resumed.",
    turns: {
      "invoke, up to an interrupt": send(graphs.nested, { topic: "orders" }),
      answer: answer(graphs.nested, "order 7"),
      getState: look(graphs.nested),
    },
  },
  {
    name: "subgraph-memory",
    summary: "A subgraph with a checkpointer of its own remembers an earlier run.",
    turns: {
      invoke: send(graphs.withAMemory, { topic: "a" }),
      "invoke again": send(graphs.withAMemory, { topic: "b" }, { topic: "a+b", log: [] }),
      getState: look(graphs.withAMemory),
    },
  },
  {
    name: "fan-out",
    summary: "Of twelve tasks one is interrupted, and the node after them fails and is retried.",
    turns: {
      "invoke, up to an interrupt": send(
        graphs.failingFanOut,
        { topic: "all" },
        worked(graphs.WORKERS - 1),
      ),
      "answer, up to an error": finishAndFail,
      retry,
      getState: look(graphs.workingFanOut),
    },
  },
  {
    name: "time-travel",
    summary: "Two more branches start from one checkpoint.",
    turns: {
      invoke: withHistory(firstStory),
      "fork an earlier checkpoint": branch("dogs"),
      "fork it again": branch("owls"),
      "getState of each branch": branches,
    },
  },
  {
    name: "history",
    summary: "A thread's history is listed, paged and filtered.",
    turns: {
      invoke: withHistory(story(graphs.writer, "cats")),
      "invoke again": story(graphs.writer, "cats", "dogs"),
      getStateHistory: history,
    },
  },
  {
    name: "users",
    summary: "Three users take turns, on threads with similar ids.",
    turns: {
      "invoke for each": eachUser(1),
      "invoke for each again": eachUser(1, 2),
      "getState of each": lookAtEachUser,
    },
  },
  {
    name: "reuse",
    summary: "A thread is deleted while it waits, and its id is used again.",
    needs: ["delete"],
    turns: {
      "invoke, up to an interrupt": send(graphs.nested, { topic: "old" }),
      deleteThread,
      "invoke on the same id": story(graphs.writer, "new"),
      getState: look(graphs.writer),
    },
  },
  {
    name: "values",
    summary: "Sets, maps, patterns and bytes go through the state, an interrupt and its answer.",
    turns: {
      "invoke, up to an interrupt": send(graphs.typed, { copy: null }),
      answer: answer(graphs.typed, [builtInValues()], {
        values: builtInValues(),
        copy: [builtInValues()],
      }),
      getState: look(graphs.typed),
    },
  },
  {
    name: "compaction",
    summary: "Old messages are replaced by a summary.",
    turns: { invoke: say("m1"), "invoke again": say("m2"), getState: look(graphs.summarising) },
  },
  {
    name: "deltas",
    summary: "A delta channel is rebuilt from its writes.",
    turns: {
      invoke: withHistory(story(graphs.withDeltas, "cats")),
      "invoke again": story(graphs.withDeltas, "cats", "dogs"),
      "invoke past a snapshot": story(graphs.withDeltas, "cats", "dogs", "owls"),
      getState: look(graphs.withDeltas),
    },
  },
  {
    name: "tasks",
    summary: "An entrypoint keeps the results of its tasks over an interrupt, and its last value.",
    turns: {
      "invoke, up to an interrupt": send(graphs.workflow, "a letter"),
      answer: answer(graphs.workflow, "approved"),
      "invoke again": send(graphs.workflow, "a reminder"),
      getState: look(graphs.workflow),
    },
  },
  {
    name: "older-format",
    summary: "A thread of the checkpoint format 3 has its sends when it is read.",
    // LangGraph's own validation asks it of every saver, though a new one holds no such thread.
    convention: true,
    turns: { "put two checkpoints": withHistory(putOlderCheckpoints), getTuple: readOlderSends },
  },
];

/** @type {Stage} */
export const stage = {
  scenarios,
  async inMemory(fuse) {
    const { MemorySaver } = await needed("@langchain/langgraph");
    // A task with some of its writes counts as finished, so this batch has to be atomic.
    return () => fuse.guard(new MemorySaver(), "put", "putWrites", "deleteThread");
  },
  storeOf: (connection) => connection.store(),
  goOffline() {
    for (const name of Object.keys(process.env)) {
      if (/^LANG(SMITH|CHAIN)_TRACING/.test(name)) delete process.env[name];
    }
  },
};
