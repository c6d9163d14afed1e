// What the manual of the OpenAI Agents SDK promises of sessions, as runs of real agents.
/** @import { Row } from "../transcript.mjs" */
/** @import { BindingTurn as Turn, Stage } from "./scenario.mjs" */
import { compaction } from "../messages/openai-agents.mjs";
import { PNG_URL, SIGNATURE, THOUGHT } from "../messages/samples.mjs";
import { Chat, load } from "./openai-agents-chat.mjs";
import { USERS } from "./scenario.mjs";

/** @typedef {(turn: Turn) => Promise<void>} Play */
/** @typedef {(tag: string) => Row[]} Script */

const status = "completed";

/** @param {unknown} content */
const user = (content) => ({ type: "message", role: "user", content });

/** @param {string} id */
function answer(id) {
  const content = [{ type: "output_text", text: `Answer ${id} ✓` }];
  return { id: `msg_${id}`, type: "message", role: "assistant", status, content };
}

/** @param {string} name @param {number} order @param {string} tag @returns {[Row, Row]} */
function callAndResult(name, order, tag, text = `${name}: done`) {
  const call = { callId: `call_${name}${order}${tag}`, name, status };
  return [
    { type: "function_call", ...call, arguments: JSON.stringify({ order }) },
    { type: "function_call_result", ...call, output: { type: "text", text } },
  ];
}

/** @param {string} topic @returns {Script} */
const plain = (topic) => (tag) => [user("Go on."), answer(topic + tag)];

/** @param {number} order @returns {Script} */
const withATool = (order) => (tag) => [
  user([
    { type: "input_text", text: `Find order ${order}.` },
    { type: "input_image", image: PNG_URL },
  ]),
  {
    id: `rs_${order}${tag}`,
    type: "reasoning",
    content: [{ type: "input_text", text: `${THOUGHT}${order}${tag}` }],
    providerData: { encrypted_content: SIGNATURE },
  },
  ...callAndResult("find", order, tag),
  answer(order + tag),
];

/** The results are equal but for their call's id. @param {number[]} orders @returns {Script} */
const atOnce =
  (...orders) =>
  (tag) => {
    const pairs = orders.map((it) => callAndResult("pay", it, tag));
    const [calls, results] = [0, 1].map((at) => pairs.map((it) => it[at]));
    return [user("Pay them all."), ...calls, ...results, answer(orders[0] + tag)];
  };

/** @type {Script} */
const handingOff = (tag) => [
  user("About my bill."),
  ...callAndResult("transfer_to_billing", 1, tag, '{"assistant":"billing"}'),
  ...callAndResult("find", 1, tag),
  answer(`billing${tag}`),
];

/** @param {Script} script @param {Row} [options] @returns {Play} */
const run = (script, options) => async (turn) => (await Chat.of(turn)).run(script, options);

/** @type {Play} */
async function look(turn) {
  const chat = await Chat.of(turn);
  await chat.look();
  await chat.look(3);
}

/** @param {Script} next What follows the result of the refund that waits. @returns {Play} */
const approve = (next) => async (turn) => {
  const chat = await Chat.of(turn);
  const result = { ...callAndResult("refund", 0, "")[1], callId: chat.kept.due.at(-1).callId };
  await chat.run((tag) => [result, ...next(tag)]);
};

/** @param {number} order @returns {Script} */
const refund = (order) => (tag) => callAndResult("refund", order, tag).slice(0, 1);

/** The manual's way to correct a question. @type {Play} */
async function correct(turn) {
  const chat = await Chat.of(turn);
  const kept = chat.kept.due.length - 2;
  const popped = [];
  for (let left = (await chat.session.getItems()).length; left > kept; left--) {
    popped.unshift(await chat.session.popItem());
  }
  chat.saw("popItem(), twice", popped, chat.kept.due.splice(kept));
  await chat.run(plain("corrected"));
}

/** @type {Play} */
async function clear(turn) {
  const chat = await Chat.of(turn);
  await chat.session.clearSession();
  chat.kept.due = [];
  await chat.look();
  await chat.run(plain("new"));
}

/** @type {Play} */
async function runForEach(turn) {
  for (const name of USERS) await (await Chat.of(turn, name)).run(plain(name));
}

/** @type {Play} */
async function clearTheFirst(turn) {
  const chat = await Chat.of(turn, USERS[0]);
  await chat.session.clearSession();
  chat.kept.due = [];
  await (await Chat.of(turn, USERS[1])).run(plain("again"));
}

/** @type {Play} */
async function lookAtEach(turn) {
  for (const name of [...USERS, "ann"]) await (await Chat.of(turn, name)).look();
}

/** @type {Stage["scenarios"]} */
const scenarios = [
  {
    name: "tools",
    summary: "An agent reasons and calls a tool, in each of two runs.",
    turns: {
      "run, with an image": run(withATool(1)),
      "run again": run(withATool(2)),
      getItems: look,
    },
  },
  {
    name: "parallel-calls",
    summary: "An agent makes several tool calls at once, in each of two streamed runs.",
    turns: {
      "run, with five calls": run(atOnce(1, 2, 3, 4, 5), { stream: true }),
      "run again": run(atOnce(6, 7), { stream: true }),
      getItems: look,
    },
  },
  {
    name: "approvals",
    summary: "A run waits for an approval twice, and goes on from its saved state.",
    turns: {
      "run, up to an approval": run((tag) => [user("Refund both."), ...refund(1)(tag)]),
      "approve, up to a second one": approve(refund(2)),
      "approve again": approve((tag) => [answer(`refunded${tag}`)]),
      getItems: look,
    },
  },
  {
    name: "handoffs",
    summary: "One agent hands off to another, which goes on in the same session.",
    turns: {
      "run, with a handoff": run(handingOff),
      "run the second agent": run(plain("more")),
      getItems: look,
    },
  },
  {
    name: "clearing",
    summary: "An exchange is taken back, and then the session is cleared and used again.",
    turns: {
      async "run twice"(turn) {
        for (const topic of ["first", "second"]) await run(plain(topic))(turn);
      },
      "popItem twice, and run": correct,
      "clearSession, and run": clear,
      getItems: look,
    },
  },
  {
    name: "users",
    summary: "Three users have sessions with similar ids, and one of them is cleared.",
    turns: {
      "run for each": runForEach,
      "clearSession of one, and run for another": clearTheFirst,
      "getItems of each": lookAtEach,
    },
  },
  {
    name: "compaction",
    summary: "The model compacts the history, and the next run starts from there.",
    turns: {
      run: run(plain("long")),
      "run, with a compaction": run((tag) => [user("Go on."), compaction(), answer(`short${tag}`)]),
      "run again": run(plain("later")),
      getItems: look,
    },
  },
];

/** @type {Stage} */
export const stage = {
  scenarios,
  async inMemory(fuse) {
    const { MemorySession } = await load();
    const writes = ["popItem", "clearSession", "applyHistoryMutations", "applyHistoryTransaction"];
    return () => fuse.guardEach(fuse.guard(new MemorySession(), ...writes), "addItems");
  },
  storeOf: (connection, session) => connection.store(session),
  goOffline: async () => (await load()).setTracingDisabled(true),
};
