// What Mastra's manual promises of memory, as runs of a real agent.
/** @import { Row } from "../transcript.mjs" */
/** @import { BindingTurn as Turn, Stage } from "./scenario.mjs" */
import { expect } from "../answers.mjs";
import { PNG_URL } from "../messages/samples.mjs";
import { Chat, load } from "./mastra-chat.mjs";
import { text } from "./rows.mjs";
import { NotApplicable, SESSION, USERS } from "./scenario.mjs";

/** @typedef {(turn: Turn) => Promise<void>} Play */

const [ANN, OTHER] = USERS;
const TIES = ["c", "a", "g", "e", "b", "f", "d"];

/** @param {string} topic @param {Row} [where] @returns {Play} */
const ask = (topic, where) => async (turn) => {
  await (await Chat.of(turn, where)).generate({ topic });
};

/** @param {Play[]} plays @returns {Play} */
const inTurn =
  (...plays) =>
  async (turn) => {
    for (const play of plays) await play(turn);
  };

/** @param {Row} [where] @returns {Play} */
const look = (where) => async (turn) => (await Chat.of(turn, where)).look();

/** @param {number} order @param {Row} [options] @returns {Play} */
const pay = (order, options) => async (turn) => {
  const files = [{ type: "file", data: PNG_URL, mediaType: "image/png" }];
  /** @type {[string, Row][]} */
  const calls = ["find", "pay"].map((it) => [it, { order }]);
  await (await Chat.of(turn)).generate({ topic: `order${order}`, files, calls }, options);
};

/** @type {Play} */
async function lookAtPages(turn) {
  const chat = await Chat.of(turn);
  await chat.look({ perPage: 4, page: 0 }, chat.due.slice(-4));
  await chat.look({ perPage: 4, page: 1 }, chat.due.slice(0, -4));
  const orderBy = { field: "createdAt", direction: "ASC" };
  await chat.look({ perPage: 2, page: 1, orderBy }, chat.due.slice(2, 4));
}

/** @param {string} threadId @param {string} resourceId @param {string} kind @returns {Play} */
const start = (threadId, resourceId, kind) => async (turn) => {
  const thread = { title: `About ${threadId}`, metadata: { kind } };
  await (await Chat.of(turn, { threadId, resourceId })).generate({ topic: threadId }, { thread });
};

/** @param {Turn} turn @param {Row} query @param {string[]} due Their ids. */
async function list(turn, query, due) {
  const { threads, total, hasMore } = await (await Chat.of(turn)).memory.listThreads(query);
  const call = `listThreads(${JSON.stringify(query)})`;
  turn.saw(
    `${call}: ids`,
    threads.map((/** @type {Row} */ it) => it.id),
    due,
  );
  const seen = threads.map((/** @type {Row} */ it) => [it.resourceId, it.title, it.metadata?.kind]);
  turn.saw(call, { threads: seen, total, hasMore });
}

/** @type {Play} */
async function listInEachOrder(turn) {
  const filter = { resourceId: ANN };
  await list(turn, { filter }, ["new", "old"]);
  await list(turn, { filter, orderBy: { field: "updatedAt", direction: "DESC" } }, ["old", "new"]);
  await list(turn, { filter, page: 0, perPage: 1 }, ["new"]);
  await list(turn, { filter, page: 1, perPage: 1 }, ["old"]);
  await list(turn, { filter: { ...filter, metadata: { kind: "bill" } } }, ["old"]);
  await list(turn, { filter: { resourceId: OTHER } }, ["theirs"]);
  const { messages } = await turn.binding.listMessages({ threadId: "old", resourceId: OTHER });
  turn.saw("listMessages({ resourceId: another's }).messages", messages, []);
}

/** @param {string} scope @param {string} threadId @param {string} [resourceId] */
const remembering = (scope, threadId, resourceId = ANN) => ({
  threadId,
  resourceId,
  workingMemory: { enabled: true, scope, template: "# Notes" },
});

/** The agent gets the old notes, and replaces them.
 * @param {Row} where @param {string | null} old @param {string} notes @returns {Play} */
const note = (where, old, notes) => async (turn) => {
  const { MemoryStorage } = await load();
  if ([undefined, MemoryStorage.prototype.updateResource].includes(turn.binding.updateResource)) {
    throw new NotApplicable("needs a store that has updateResource");
  }
  const chat = await Chat.of(turn, where);
  const system = await chat.generate({
    topic: notes,
    calls: [["updateWorkingMemory", { memory: `Likes ${notes}.` }]],
  });
  turn.saw("the working memory that the model got", /Likes (\w+)\./.exec(system)?.[1] ?? null, old);
};

/** @type {Play} */
async function lookAtNotes(turn) {
  /** @type {[Row, string | null][]} */
  const all = [
    [remembering("resource", "first"), "Likes coffee."],
    [remembering("resource", "theirs", OTHER), null],
    [remembering("thread", "first"), "Likes cake."],
    [remembering("thread", "second"), null],
  ];
  for (const [where, due] of all) {
    const chat = await Chat.of(turn, where);
    const call = `getWorkingMemory(${text(chat.where)}), in the scope of the ${where.workingMemory.scope}`;
    turn.saw(call, await chat.memory.getWorkingMemory(chat.where), due);
  }
}

/** As an import from another system does, which has its times in whole seconds. @type {Play} */
async function importTies(turn) {
  const { memory } = await Chat.of(turn);
  const own = { resourceId: ANN, createdAt: new Date("2025-01-02T03:04:05Z") };
  for (const id of TIES) {
    await memory.saveThread({
      thread: { id, title: id, metadata: {}, ...own, updatedAt: own.createdAt },
    });
  }
  const messages = TIES.map((id) => {
    const content = { format: 2, parts: [{ type: "text", text: id }] };
    return { id: `message-${id}`, threadId: TIES[0], role: "user", content, ...own };
  });
  await memory.saveMessages({ messages });
}

/** Their order is the store's choice, so long as each comes once. @type {Play} */
async function pageThroughTies(turn) {
  const chat = await Chat.of(turn, { threadId: TIES[0] });
  const [threads, messages] = /** @type {Row[][]} */ ([[], []]);
  for (const page of [0, 1, 2]) {
    const query = { page, perPage: 3 };
    threads.push(
      ...(await chat.memory.listThreads({ filter: { resourceId: ANN }, ...query })).threads,
    );
    messages.push(...(await chat.recall(query)));
  }
  const [due, ids] = [TIES.toSorted(), (/** @type {Row[]} */ all) => all.map((it) => it.id).sort()];
  turn.saw("listThreads({ page, perPage: 3 }), over all pages: ids", ids(threads), due);
  turn.saw(
    "recall({ page, perPage: 3 }), over all pages: ids",
    ids(messages),
    due.map((it) => `message-${it}`),
  );
}

/** @param {string} threadId @returns {Play} */
const remove = (threadId) => async (turn) => {
  const chat = await Chat.of(turn, { threadId });
  const find = async () => (await chat.memory.getThreadById({ threadId })) ?? null;
  await chat.memory.deleteThread(threadId).catch(async (/** @type {unknown} */ error) => {
    // A store may refuse to delete what is not there.
    if (!turn.resume || (await find())) throw error;
  });
  chat.due.length = 0;
  expect(`getThreadById(${text(threadId)}), after deleteThread`, null, await find());
};

/** @type {Play} */
async function clone(turn) {
  // A copy that was cut short is in the way.
  if (turn.resume) await remove("copy")(turn);
  const [source, copy] = [await Chat.of(turn), await Chat.of(turn, { threadId: "copy" })];
  await source.memory.cloneThread({ sourceThreadId: SESSION, newThreadId: "copy" });
  copy.due.push(...source.due);
  await copy.generate({ topic: "copy" });
  await source.look();
}

/** @type {Stage["scenarios"]} */
const scenarios = [
  {
    name: "tools",
    summary: "An agent reasons and makes two tool calls at once, in each of two runs.",
    turns: {
      "generate, with an image": pay(1),
      "generate again, saving each step": pay(2, { savePerStep: true }),
      recall: look(),
    },
  },
  {
    name: "window",
    summary: "The model gets the last messages of a thread, and its history is read by pages.",
    turns: {
      "generate twice": inTurn(ask("first"), ask("second")),
      "generate, with lastMessages: 2": ask("third", { lastMessages: 2 }),
      "recall by pages": lookAtPages,
    },
  },
  {
    name: "resources",
    summary: "The threads of two users with similar ids are listed, sorted, paged and filtered.",
    turns: {
      "generate in three threads": inTurn(
        start("old", ANN, "bill"),
        start("theirs", OTHER, "bill"),
        start("new", ANN, "order"),
      ),
      "generate in the oldest": start("old", ANN, "bill"),
      listThreads: listInEachOrder,
    },
  },
  {
    name: "working-memory",
    summary: "An agent keeps notes for a user across threads, and for one thread alone.",
    turns: {
      "note for the resource": note(remembering("resource", "first"), null, "tea"),
      "note again, in another thread": note(remembering("resource", "second"), "tea", "coffee"),
      "note for the thread": note(remembering("thread", "first"), null, "cake"),
      getWorkingMemory: lookAtNotes,
    },
  },
  {
    name: "ties",
    summary: "Threads and messages that share one time are read by pages.",
    turns: { "saveThread and saveMessages": importTies, "listThreads and recall": pageThroughTies },
  },
  {
    name: "cloning",
    summary: "A thread is cloned, and the clone goes on and outlives it.",
    needs: ["fork"],
    turns: {
      generate: ask("source"),
      "cloneThread, and generate there": clone,
      "deleteThread of the source": remove(SESSION),
      "recall the clone": look({ threadId: "copy" }),
    },
  },
  {
    name: "reuse",
    summary: "A thread is deleted, and its id is used again.",
    turns: {
      generate: ask("old"),
      deleteThread: remove(SESSION),
      "generate on the same id": ask("new"),
      recall: look(),
    },
  },
];

/** @type {Stage} */
export const stage = {
  scenarios,
  async inMemory(fuse) {
    const { InMemoryDB, InMemoryMemory } = await load();
    return () => {
      const store = new InMemoryMemory({ db: new InMemoryDB() });
      fuse.guard(
        store,
        "saveThread",
        "updateThread",
        "deleteThread",
        "copyThread",
        "saveResource",
        "updateResource",
      );
      fuse.guardEach(store, "saveMessages", "messages");
      fuse.guardEach(store, "updateMessages", "messages");
      return fuse.guardEach(store, "deleteMessages");
    };
  },
  /** `Memory` takes a whole store, and the binding has made its tables already. */
  async storeOf(connection) {
    const { MastraCompositeStore } = await load();
    const domains = { memory: await connection.store() };
    return new MastraCompositeStore({ id: "sessionproof", domains, disableInit: true });
  },
  goOffline() {
    Object.assign(process.env, { MASTRA_OFFLINE: "1", MASTRA_TELEMETRY_DISABLED: "1" });
  },
};
