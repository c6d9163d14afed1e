// LangGraph's checkpoint savers. A session is a thread. Its entries go by turns into a checkpoint,
// into a task's pending writes, and into a subgraph's namespace, so each kind of write is
// acknowledged alone and must survive alone.
/** @import { Entry } from "../index.mjs" */
/** @import { Row } from "./checkpoints.mjs" */
import { randomUUID } from "node:crypto";
import { bind, disagreement, fieldsOf } from "./binding.mjs";
import * as layout from "./checkpoints.mjs";

const [ROOT, SUBGRAPH] = ["", "agent:5b1c0a7e-93d4-5c2f-8e61-7f0d2a4b9c38|tools"];
const TURNS = [
  [ROOT, "checkpoint"],
  [ROOT, "task"],
  [SUBGRAPH, "checkpoint"],
  [ROOT, "checkpoint"],
  [ROOT, "interrupted task"],
  [ROOT, "task"],
  [SUBGRAPH, "checkpoint"],
  [SUBGRAPH, "task"],
];

/**
 * What a graph knows while it runs: the record of each namespace's latest checkpoint.
 * @typedef {{ latest: Map<string, Row>, position: number, id: string }} Run
 */

/** @param {any[]} checkpoints @returns {string[]} */
const ids = (checkpoints) => checkpoints.map((saved) => saved.checkpoint.id);

/** @param {any} saved @returns {Row[]} */
const records = (saved) => [layout.recordOf(saved) ?? [], layout.taskRecords(saved)].flat();

class Threads {
  /** @type {Map<string, Run>} */
  #runs = new Map();
  /** @type {Set<string>} */
  #deleted = new Set();

  /** @param {any} saver @param {boolean} isAlone */
  constructor(saver, isAlone) {
    this.saver = saver;
    this.isAlone = isAlone;
  }

  /** @param {string} thread @param {string} namespace */
  #latest(thread, namespace) {
    // A caller of `getState` names no namespace.
    const bare = { configurable: { thread_id: thread } };
    return this.saver.getTuple(namespace ? layout.config(thread, namespace) : bare);
  }

  /** @param {unknown} config @param {Row} [query] */
  async #list(config, query) {
    const listed = [];
    for await (const saved of this.saver.list(config, query)) listed.push(saved);
    return listed;
  }

  /** @param {string} thread @returns {Promise<Run>} */
  async #resume(thread) {
    const run = { latest: new Map(), position: 0, id: randomUUID() };
    for (const namespace of [ROOT, SUBGRAPH]) {
      const saved = await this.#latest(thread, namespace);
      if (!saved || !layout.recordOf(saved)) continue;
      run.latest.set(namespace, layout.recordOf(saved));
      run.position = Math.max(run.position, ...records(saved).map((it) => it.position + 1));
    }
    return run;
  }

  /** @param {string} thread @param {Entry} entry */
  async append(thread, entry) {
    this.#deleted.delete(thread);
    const run = this.#runs.get(thread) ?? (await this.#resume(thread));
    this.#runs.delete(thread);
    const [namespace = ROOT, kind] = TURNS[run.position % TURNS.length] ?? [];
    const record = {
      entry: fieldsOf(entry),
      position: run.position,
      thread,
      namespace,
      run: run.id,
    };
    const latest = run.latest.get(namespace);
    if (kind === "checkpoint" || !latest) {
      run.latest.set(namespace, await this.#put(record, latest));
    } else {
      const task = { task: randomUUID(), wasInterrupted: kind === "interrupted task" };
      await this.#putWrites({ ...record, ...task, checkpoint: latest.id });
    }
    run.position += 1;
    if (this.isAlone) this.#runs.set(thread, run);
  }

  /** @param {Row} fields @param {Row} [parent] */
  async #put(fields, parent) {
    const step = parent ? parent.step + 1 : layout.FIRST_STEP;
    const next = (/** @type {string} */ name) => this.saver.getNextVersion(parent?.versions[name]);
    const changed = Object.fromEntries(layout.changedChannels(step).map((it) => [it, next(it)]));
    const [id, versions] = [layout.checkpointId(parent?.id), { ...parent?.versions, ...changed }];
    const record = { ...fields, id, parent: parent?.id ?? null, step, versions };
    const config = layout.config(fields.thread, fields.namespace, record.parent);
    const saved = [layout.checkpoint(record), layout.metadata(record), changed];
    const answer = await this.saver.put(config, ...saved);
    if (!layout.same(layout.positionOf(answer), [fields.thread, fields.namespace, id])) {
      throw new Error(`put returned ${JSON.stringify(answer)}, and not the checkpoint's config`);
    }
    return record;
  }

  /** @param {Row} record */
  async #putWrites(record) {
    const config = layout.config(record.thread, record.namespace, record.checkpoint);
    const results = layout.taskWrites(record);
    // A task that is run again sends its results again.
    const earlier = record.wasInterrupted
      ? [...layout.INTERRUPTIONS.map((it) => [it]), results]
      : [];
    for (const batch of [...earlier, results]) {
      await this.saver.putWrites(config, batch, record.task, "~__pregel_pull, model");
    }
  }

  /** The latest checkpoint and its ancestors, newest first, and what is wrong with them.
   * @param {string} thread @param {string} namespace */
  async #read(thread, namespace) {
    const latest = await this.#latest(thread, namespace);
    const listed = await this.#list(layout.config(thread, namespace));
    const faults = [latest ?? [], listed]
      .flat()
      .flatMap((it) => layout.faults(it, thread, namespace));
    if (!layout.same(ids(listed), [...new Set(ids(listed))].sort().reverse())) {
      faults.push("list is not newest first");
    }
    if (listed.length > 0 && !latest && this.#deleted.has(thread)) {
      faults.push("list shows a deleted thread");
    }
    // A crash may leave a checkpoint that is listed and never became the latest. It is harmless.
    const byId = new Map(listed.map((saved) => [saved.checkpoint.id, saved]));
    const chain = [];
    let wanted = latest?.checkpoint.id;
    while (byId.has(wanted)) {
      chain.push(byId.get(wanted));
      byId.delete(wanted);
      wanted = layout.recordOf(chain.at(-1))?.parent;
    }
    if (wanted) faults.push("list leaves out a checkpoint");
    else if (latest && records(latest).length !== records(chain[0]).length) {
      faults.push("getTuple and list differ in pending writes");
    }
    return { chain, faults };
  }

  /** Asks as `getStateHistory` and time travel do, and compares with the whole list.
   * @param {string} thread @param {string} namespace @param {any[]} chain */
  async #faultsInHistory(thread, namespace, chain) {
    const config = layout.config(thread, namespace);
    const listed = await this.#list(config);
    const [before, step] = [listed[0].config, listed[0].metadata.step];
    /** @type {Row[]} */
    const queries = [
      ...[{ limit: 1 }, { before }, { before, limit: 1 }],
      ...[{ filter: { source: "input" }, limit: 1 }, { filter: { source: "loop", step } }],
      ...[{ filter: { tier: "free" } }, { filter: { tier: "pro" } }],
    ];
    const faults = [];
    for (const query of queries) {
      const fits = (/** @type {any} */ { metadata }) =>
        layout.same({ ...metadata, ...query.filter }, metadata);
      const due = listed
        .slice(query.before ? 1 : 0)
        .filter(fits)
        .slice(0, query.limit);
      if (!layout.same(ids(await this.#list(config, query)), ids(due))) {
        faults.push(`list(${Object.keys(query).join(", ")}) is wrong`);
      }
    }

    const oldest = await this.saver.getTuple(chain.at(-1).config);
    const unknown = await this.saver.getTuple(
      layout.config(thread, namespace, layout.checkpointId()),
    );
    if (oldest?.checkpoint.id !== ids(chain).at(-1) || unknown) {
      faults.push("getTuple(checkpoint_id) is wrong");
    } else faults.push(...layout.faults(oldest, thread, namespace));

    const channels = [layout.DELTA_CHANNEL];
    const history = await this.saver.getDeltaChannelHistory?.({
      config: chain[0].config,
      channels,
    });
    const got = history?.[layout.DELTA_CHANNEL].writes.map((/** @type {unknown[]} */ it) => it[2]);
    const due = chain
      .slice(1)
      .flatMap(layout.taskRecords)
      .map((it) => it.position);
    if (got && !layout.same(got.sort(), due.sort())) faults.push("getDeltaChannelHistory is wrong");
    return faults;
  }

  /** @param {string} thread @param {number} [last] @returns {Promise<Entry[]>} */
  async log(thread, last) {
    /** @type {Row[]} */
    let all = [];
    const found = new Set();
    for (const namespace of [ROOT, SUBGRAPH]) {
      const { chain, faults } = await this.#read(thread, namespace);
      if (last && chain.length > 0 && faults.length === 0) {
        faults.push(...(await this.#faultsInHistory(thread, namespace, chain)));
      }
      all = all.concat(chain.flatMap(records));
      for (const fault of faults) found.add(fault);
    }
    const entries = all.sort((a, b) => a.position - b.position).map((record) => record.entry);
    return [...entries.slice(-(last ?? 0)), ...[...found].map(disagreement)];
  }

  /** @param {string} thread */
  async delete(thread) {
    this.#runs.delete(thread);
    await this.saver.deleteThread(thread);
    if (this.isAlone) this.#deleted.add(thread);
  }
}

export const serve = bind(
  {
    tested: "@langchain/langgraph-checkpoint 1.2.3",
    kind: "BaseCheckpointSaver",
    methods: ["getTuple", "list", "put", "putWrites", "getNextVersion"],
  },
  {
    // Two runs on one thread make two branches, whatever the saver does.
    capabilities: ["delete", "recent", "one-write", "single-writer-sessions"],
    prepare: async (connection) => new Threads(await connection.store(), connection.isAlone),
    async commit(threads, thread, writes) {
      for (const entry of writes) await threads.append(thread, entry);
    },
    entries: (threads, thread) => threads.log(thread),
    recent: (threads, thread, last) => threads.log(thread, last),
    delete: (threads, thread) => threads.delete(thread),
  },
  { delete: (threads) => typeof threads.saver.deleteThread === "function" },
);
