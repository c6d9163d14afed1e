// The items that the OpenAI Agents SDK's runner saves.
/** @import { Note, Row } from "../transcript.mjs" */
import { PNG_URL, SIGNATURE, SOURCE, THOUGHT } from "./samples.mjs";

const status = "completed";

/** @param {Note} note @param {unknown} output */
function result(note, output) {
  const call = { name: "look_up", callId: note.id("call_") };
  return { type: "function_call_result", ...call, status, output };
}

/** @type {((note: Note) => Row)[]} */
const PLAIN = [
  (note) => ({ type: "message", role: "user", content: note.text }),
  (note) => ({
    type: "message",
    role: "user",
    content: [
      { type: "input_text", text: note.text },
      { type: "input_image", image: PNG_URL, detail: "low" },
      { type: "input_file", file: { url: SOURCE }, filename: "bill.pdf" },
    ],
  }),
  (note) => ({ type: "message", role: "system", content: note.text }),
  (note) => ({
    id: note.id("msg_"),
    type: "message",
    role: "assistant",
    status,
    content: [
      { type: "output_text", text: note.text, providerData: { annotations: [{ url: SOURCE }] } },
      { type: "refusal", refusal: "I cannot share the rest." },
    ],
  }),
  (note) => ({
    id: note.id("rs_"),
    type: "reasoning",
    content: [{ type: "input_text", text: note.text }],
    rawContent: [{ type: "reasoning_text", text: THOUGHT }],
    providerData: { encrypted_content: SIGNATURE },
  }),
  (note) => ({
    type: "function_call",
    callId: note.id("call_"),
    name: "look_up",
    status,
    arguments: note.json,
  }),
  (note) =>
    result(note, [
      { type: "input_text", text: note.text },
      { type: "input_image", image: PNG_URL },
    ]),
  (note) => ({
    id: note.id("ws_"),
    type: "hosted_tool_call",
    name: "web_search_call",
    status,
    providerData: { action: { type: "search", query: note.text } },
  }),
];

/** @param {Note} note @returns {Row} */
export function item(note) {
  if (note.fitsInText) return PLAIN[note.pick(PLAIN.length)](note);
  return { ...result(note, { type: "text", text: note.output }), providerData: note.data };
}

/** What a user sends twice. */
export const repeat = () => ({ type: "message", role: "user", content: "yes" });

/** What leads a history that was compacted. */
export const compaction = () => ({ type: "compaction", encrypted_content: SIGNATURE });

/** A backend may give an id to an item that has none, and may say what else it changes.
 * @param {any} store @param {Row} due @param {Row} got @returns {[unknown, unknown]} */
export function comparable(store, due, got) {
  const pair = [due, "id" in due ? got : { ...got, id: undefined }];
  const [one, other] = pair.map(
    (it) => store.prepareHistoryItemsForPersistenceComparison?.([it])[0] ?? it,
  );
  return [one, other];
}

/** A store may keep what came before a compaction, which the runner never replays.
 * @param {Row[]} items */
export function replayed(items) {
  const start = items.findLastIndex((it) => it?.type === "compaction");
  return items.slice(Math.max(start, 0));
}
