// LangGraph's savers for Node.
import { Annotation, StateGraph } from "@langchain/langgraph";
import { emptyCheckpoint, TASKS, uuid6 } from "@langchain/langgraph-checkpoint";

const fresh = `s${Date.now()}`;
const thread = { configurable: { thread_id: "t", checkpoint_ns: "" } };

function put(saver, parent, metadata = {}, fields = {}) {
  const checkpoint = { ...emptyCheckpoint(), id: uuid6(0), ...fields };
  return saver.put(parent, checkpoint, { source: "loop", step: 0, parents: {}, ...metadata }, {});
}

async function mongodb() {
  const { MongoDBSaver } = await import("@langchain/langgraph-checkpoint-mongodb");
  const { MongoClient } = await import("mongodb");
  return new MongoDBSaver({ client: new MongoClient(process.env.MONGODB_URL), dbName: fresh });
}

async function filtered(saver, key, wanted, other) {
  await put(saver, await put(saver, thread, { [key]: wanted }), { [key]: other });
  const listed = await Array.fromAsync(saver.list(thread, { filter: { [key]: wanted } }));
  return [listed.map((it) => it.metadata[key]), [wanted]];
}

export async function lgjs_1591() {
  return filtered(await mongodb(), "source", "input", "loop");
}

export async function lgjs_1812() {
  const { PostgresSaver } = await import("@langchain/langgraph-checkpoint-postgres");
  const checkpointer = PostgresSaver.fromConnString(process.env.POSTGRES_URL, { schema: fresh });
  await checkpointer.setup();
  const graph = new StateGraph(Annotation.Root({ city: Annotation() }))
    .addNode("plan", () => ({}))
    .addEdge("__start__", "plan")
    .compile({ checkpointer });
  await graph.invoke({ city: "Rome" }, thread);
  const fork = (await graph.getState(thread)).config;
  await graph.invoke({ city: "Oslo" }, fork);
  await graph.invoke({ city: "Lima" }, fork);
  return [(await graph.getState(thread)).values.city, "Lima"];
}

export async function lgjs_2260() {
  const saver = await mongodb();
  await saver.putWrites(await put(saver, thread), [["total", 1]], "task");
  const [listed] = await Array.fromAsync(saver.list(thread));
  return [listed.pendingWrites ?? null, [["task", "total", 1]]];
}

export async function lgjs_2504() {
  const { SqliteSaver } = await import("@langchain/langgraph-checkpoint-sqlite");
  return filtered(SqliteSaver.fromConnString("db"), "tenant", "north", "south");
}

export async function lgjs_2853() {
  const saver = await mongodb();
  const send = { node: "worker", args: 1 };
  const parent = await put(saver, thread, {}, { v: 3 });
  await saver.putWrites(parent, [[TASKS, send]], "task");
  const { checkpoint } = await saver.getTuple(await put(saver, parent, {}, { v: 3 }));
  return [checkpoint.channel_values[TASKS] ?? null, [send]];
}
