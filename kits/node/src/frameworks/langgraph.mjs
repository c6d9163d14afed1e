// LangGraph's checkpoint savers. A session is a thread. Its entries go by turns into a checkpoint,
// into a task's pending writes, and into a subgraph's namespace, so each kind of write is
// acknowledged alone and must survive alone.
/** @import { Entry } from "../index.mjs" */
/** @import { Row } from "./transcript.mjs" */
import { randomUUID } from "node:crypto";
import { expect, isSame, WrongAnswer } from "./answers.mjs";
import { bind } from "./binding.mjs";
import * as layout from "./checkpoints.mjs";
import { loadMessages } from "./messages/langgraph.mjs";
import { stage } from "./scenarios/langgraph.mjs";
import * as standIns from "./stand-ins.mjs";
import { fieldsOf, roleOf } from "./transcript.mjs";

const [ROOT, SUBGRAPH] = ["", "agent:5b1c0a7e-93d4-5c2f-8e61-7f0d2a4b9c38"];
const NESTED = `${SUBGRAPH}|tools:0c6f2d1e-7a3b-5e49-b8d2-41f7a9c3e560`;
/** A saver may walk a long thread by pages, so its early checkpoints are asked for too. */
const LONG_CHAIN = 100;
const TURNS = [
  ["root", "checkpoint"],
  ["root", "task"],
  ["subgraph", "checkpoint"],
  ["root", "checkpoint"],
  ["root", "interrupted task"],
  ["root", "task"],
  ["subgraph", "checkpoint"],
  ["subgraph", "task"],
];

/** Few rules name a session by a UUID, so a saver that cannot nest is measured by the rest.
 * @param {string} thread */
const subgraph = (thread) => (/^[0-9a-f]{8}(-[0-9a-f]+){4}$/.test(thread) ? NESTED : SUBGRAPH);

/** What a graph knows while it runs. */
class Run {
  id = randomUUID();
  /** The record of each namespace's latest checkpoint. @type {Row} */
  latest = {};
  /** For a shallow saver, the entries of each namespace, which its next checkpoint has to hold.
   * @type {Record<string, Row[]>} */
  state = {};

  /** @param {string} thread */
  constructor(thread) {
    this.thread = thread;
    // The second entry is to reach a nested subgraph.
    this.position = subgraph(thread) === NESTED ? 1 : 0;
  }

  /** @param {string} namespace @param {Entry | null} [entry] @param {Row} [more] @returns {Row} */
  record(namespace, entry = null, more = {}) {
    const where = { thread: this.thread, namespace, run: this.id };
    return { entry, position: this.position++, ...where, ...more };
  }
}

/** @param {any[]} checkpoints @returns {string[]} */
const ids = (checkpoints) => checkpoints.map((saved) => saved.checkpoint.id);

/** @param {any} saved @returns {Row[]} */
function records(saved) {
  const record = layout.recordOf(saved);
  return [...(record.earlier ?? []), record, ...layout.taskRecords(saved)];
}

/** @param {Row} record */
const briefly = ({ entry, position }) => ({ entry, position });

/** @param {Row} one @param {Row} other */
const byPosition = (one, other) => one.position - other.position;

/** By its name. To go by what it does would excuse any saver that loses its history.
 * @param {any} saver @returns {boolean} */
const isShallow = (saver) =>
  Boolean(saver) &&
  (/Shallow/.test(saver.constructor.name) || isShallow(Object.getPrototypeOf(saver)));

class Threads {
  /** @type {Map<string, Run>} */
  #runs = new Map();
  /** @type {Set<string>} */
  #deleted = new Set();

  /** @param {any} saver @param {boolean} isAlone */
  constructor(saver, isAlone) {
    this.saver = saver;
    this.isAlone = isAlone;
    this.isShallow = isShallow(saver);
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

  /** @param {string} thread */
  async #resume(thread) {
    const run = new Run(thread);
    const namespaces = [ROOT, subgraph(thread)];
    for (const namespace of namespaces) {
      const saved = await this.#latest(thread, namespace);
      if (!saved || !layout.recordOf(saved)) continue;
      if (namespace === ROOT && layout.standIn(saved)) namespaces.push(standIns.SUBGRAPH);
      run.latest[namespace] = layout.recordOf(saved);
      run.state[namespace] = records(saved).map(briefly);
      run.position = Math.max(run.position, ...records(saved).map((it) => it.position + 1));
    }
    return run;
  }

  /** @param {string} thread @param {Entry} entry */
  async append(thread, entry) {
    this.#deleted.delete(thread);
    const run = this.#runs.get(thread) ?? (await this.#resume(thread));
    this.#runs.delete(thread);
    const [graph, kind] = TURNS[run.position % TURNS.length];
    const namespace = graph === "root" ? ROOT : subgraph(thread);
    if (!run.latest[ROOT]) {
      await this.#put(run, run.record(ROOT, entry));
    } else if (roleOf(entry) === "assistant" && !this.isShallow) {
      await this.#answerAgain(run, entry);
    } else if (roleOf(entry) === "tool") {
      await this.#putWrites(
        run,
        run.record(ROOT, null, { hasBuiltIns: true, wasInterrupted: true }),
      );
      await this.#put(run, run.record(ROOT, entry, { hasBuiltIns: true }));
    } else if (kind === "checkpoint" || !run.latest[namespace]) {
      await this.#put(run, run.record(namespace, entry));
    } else {
      const wasInterrupted = kind === "interrupted task";
      await this.#putWrites(run, run.record(namespace, entry, { wasInterrupted }));
    }
    if (this.isAlone) this.#runs.set(thread, run);
  }

  /** As in time travel, a branch is left behind, and another starts at the same checkpoint.
   * @param {Run} run @param {Entry} entry */
  async #answerAgain(run, entry) {
    const fork = run.latest[ROOT];
    await this.#putWrites(run, run.record(ROOT));
    await this.#put(run, run.record(ROOT));
    await this.#putWrites(run, run.record(ROOT));
    const sibling = run.latest[ROOT].id;
    run.latest[ROOT] = fork;
    await this.#put(run, run.record(ROOT, entry, { sibling }));
  }

  /** @param {Run} run @param {Row} fields */
  async #put(run, fields) {
    const { thread, namespace, sibling } = fields;
    const parent = run.latest[namespace];
    const step = parent ? parent.step + 1 : layout.FIRST_STEP;
    const next = (/** @type {string} */ name) => this.saver.getNextVersion(parent?.versions[name]);
    const changed = Object.fromEntries(layout.changedChannels(step).map((it) => [it, next(it)]));
    const record = {
      ...fields,
      id: layout.checkpointId(sibling ?? parent?.id),
      parent: parent?.id ?? null,
      parents: namespace ? { [ROOT]: run.latest[ROOT].id } : {},
      ts: new Date().toISOString(),
      step,
      versions: { ...parent?.versions, ...changed },
      ...(this.isShallow && { earlier: run.state[namespace] ?? [] }),
    };
    const saved = [layout.checkpoint(record), layout.metadata(record), changed];
    const answer = await this.saver.put(layout.config(thread, namespace, record.parent), ...saved);
    const due = layout.positionOf(layout.config(thread, namespace, record.id));
    expect("put(...).configurable", due, layout.positionOf(answer));
    run.latest[namespace] = record;
    if (record.earlier) run.state[namespace] = [...record.earlier, briefly(record)];
  }

  /** @param {Run} run @param {Row} fields */
  async #putWrites(run, fields) {
    const { thread, namespace, position, wasInterrupted } = fields;
    // Tasks sort alike by id, by path and by time, since releases differ in which they ask for.
    const task = `${position.toString(16).padStart(8, "0")}${randomUUID().slice(8)}`;
    const path = `~__pregel_push, ${String(position).padStart(10, "0")}`;
    const record = { ...fields, task, checkpoint: run.latest[namespace].id };
    const config = layout.config(thread, namespace, record.checkpoint);
    const results = layout.taskWrites(record);
    // A task that is run again sends its results again.
    const earlier = wasInterrupted ? [...layout.INTERRUPTIONS.map((it) => [it]), results] : [];
    for (const batch of [...earlier, results]) {
      await this.saver.putWrites(config, batch, task, path);
    }
    if (this.isShallow) run.state[namespace].push(briefly(record));
  }

  /** The latest checkpoint and its ancestors, newest first.
   * @param {string} thread @param {string} namespace */
  async #chain(thread, namespace) {
    const latest = await this.#latest(thread, namespace);
    if (latest) layout.verify("getTuple(thread)", latest, thread, namespace);
    const listed = await this.#list(layout.config(thread, namespace));
    for (const [at, saved] of listed.entries()) {
      layout.verify(`list(thread)[${at}]`, saved, thread, namespace);
    }
    const newestFirst = [...new Set(ids(listed))].sort().reverse();
    expect("list(thread), newest first: ids", newestFirst, ids(listed));
    if (!latest && this.#deleted.has(thread)) {
      expect("list(thread) after deleteThread: ids", [], ids(listed));
    }
    // A crash may leave a checkpoint that is listed and never became the latest. It is harmless.
    const byId = new Map(listed.map((saved) => [saved.checkpoint.id, saved]));
    /** @param {string} id */
    const find = (id) => {
      if (byId.has(id)) return byId.get(id);
      const problem = `expected the checkpoint ${id} among them, got [${ids(listed).join(", ")}]`;
      throw new WrongAnswer(`list(thread): ${problem}`);
    };
    const chain = [];
    for (let wanted = latest?.checkpoint.id; wanted; ) {
      chain.push(find(wanted));
      const { parent, sibling } = layout.recordOf(chain.at(-1));
      if (sibling) find(sibling);
      wanted = this.isShallow ? undefined : parent;
    }
    if (latest) {
      const [due, got] = [chain[0], latest].map((it) => records(it).map(briefly).sort(byPosition));
      expect("getTuple(thread), beside list(thread): records", due, got);
    }
    return chain;
  }

  /** Asks as `getStateHistory` does, and compares with the whole list. @param {unknown} config */
  async #verifyQueries(config) {
    const listed = await this.#list(config);
    const [before, step] = [listed[0].config, listed[0].metadata.step];
    /** @type {Row[]} */
    const queries = [
      ...[{ limit: 1 }, { before }, { before, limit: 1 }],
      ...[{ filter: { source: "input" }, limit: 1 }, { filter: { source: "loop", step } }],
      ...[{ filter: { tier: "free" } }, { filter: { tier: "pro" } }],
    ];
    for (const query of queries) {
      const fits = (/** @type {any} */ { metadata }) =>
        isSame({ ...metadata, ...query.filter }, metadata);
      const due = listed
        .slice(query.before ? 1 : 0)
        .filter(fits)
        .slice(0, query.limit);
      const got = await this.#list(config, query);
      if (isSame(ids(due), ids(got))) continue;
      const words = JSON.stringify({ ...query, before: query.before && "newest" });
      const [one, other] = [due, got].map((each) => each.map((it) => it.metadata?.step).join(", "));
      const problem = `expected the checkpoints of the steps [${one}], got those of [${other}]`;
      throw new WrongAnswer(`list(thread, ${words}): ${problem}`);
    }
  }

  /** @param {string} thread @param {string} namespace @param {any[]} chain */
  async #verifyTimeTravel(thread, namespace, chain) {
    const oldest = await this.saver.getTuple(chain.at(-1).config);
    expect("getTuple(checkpoint_id).checkpoint.id", ids(chain).at(-1), oldest?.checkpoint.id);
    layout.verify("getTuple(checkpoint_id)", oldest, thread, namespace);
    const unknown = await this.saver.getTuple(
      layout.config(thread, namespace, layout.checkpointId()),
    );
    expect("getTuple(an unknown checkpoint_id)", undefined, unknown ?? undefined);
    await this.#verifyDeltas(chain);
  }

  /** At the first of these checkpoints, of which the rest are the ancestors. @param {any[]} chain */
  async #verifyDeltas(chain) {
    if (layout.standIn(chain.at(-1))) return;
    const channel = layout.DELTA_CHANNEL;
    const question = { config: chain[0].config, channels: [channel] };
    const history = await this.saver.getDeltaChannelHistory?.(question);
    const tasks = chain.slice(1).flatMap(layout.taskRecords).sort(byPosition);
    const due = tasks.flatMap((it) => layout.deltas(it).map((delta) => [it.task, channel, delta]));
    if (history)
      expect(`getDeltaChannelHistory(...).${channel}.writes`, due, history[channel].writes);
  }

  /** @param {string} thread @param {number} [last] @returns {Promise<Entry[]>} */
  async log(thread, last) {
    /** @type {Row[]} */
    let all = [];
    const namespaces = [ROOT, subgraph(thread)];
    for (const namespace of namespaces) {
      const chain = await this.#chain(thread, namespace);
      if (namespace === ROOT && chain.some(layout.standIn)) namespaces.push(standIns.SUBGRAPH);
      const hasBranched = chain.some((it) => layout.recordOf(it).sibling);
      if (chain.length > 0 && (last || hasBranched) && !this.isShallow) {
        await this.#verifyQueries(layout.config(thread, namespace));
        await this.#verifyTimeTravel(thread, namespace, chain);
      }
      if (chain.length > LONG_CHAIN) await this.#verifyDeltas(chain.slice(-3));
      all = all.concat(chain.flatMap(records));
    }
    return all
      .sort(byPosition)
      .flatMap((record) => record.entry ?? [])
      .slice(-(last ?? 0));
  }

  /** @param {string} thread */
  async delete(thread) {
    this.#runs.delete(thread);
    await this.saver.deleteThread(thread);
    if (this.isAlone) this.#deleted.add(thread);
  }
}

export const binding = bind(
  {
    name: "@langchain/langgraph-checkpoint",
    tested: "1.2.3",
    oldest: "0.1.0",
    kind: "BaseCheckpointSaver",
    methods: ["getTuple", "list", "put", "putWrites", "getNextVersion"],
    stage,
  },
  {
    // Two runs on one thread make two branches, whatever the saver does.
    capabilities: ["delete", "recent", "one-write", "single-writer-sessions"],
    async prepare(connection) {
      await loadMessages();
      return new Threads(await connection.store(), connection.isAlone);
    },
    async commit(threads, thread, writes) {
      for (const entry of writes) await threads.append(thread, fieldsOf(entry));
    },
    read: (threads, thread, last) => threads.log(thread, last),
    delete: (threads, thread) => threads.delete(thread),
  },
  { delete: (threads) => typeof threads.saver.deleteThread === "function" },
);
