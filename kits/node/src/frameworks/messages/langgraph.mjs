// What a graph's state holds: LangChain's messages, and the other values that its serializer keeps.
/** @import { Note, Row } from "../transcript.mjs" */
import { importInstalled } from "../installed.mjs";
import { PNG, PNG_URL, SIGNATURE, THOUGHT } from "./samples.mjs";

const USAGE = { input_tokens: 12, output_tokens: 5, total_tokens: 17 };

/** @type {Row | undefined} */
let classes;

export async function loadMessages() {
  classes ??= await importInstalled("@langchain/core", "./messages");
}

/** @type {((note: Note) => [string, Row])[]} */
export const KINDS = [
  (note) => ["HumanMessage", { content: note.text }],
  (note) => {
    const image = { type: "image_url", image_url: { url: PNG_URL, detail: "low" } };
    return ["HumanMessage", { name: "ann", content: [{ type: "text", text: note.text }, image] }];
  },
  (note) => ["SystemMessage", { content: note.text }],
  (note) => [
    "AIMessage",
    {
      content: [
        { type: "thinking", thinking: THOUGHT, signature: SIGNATURE },
        { type: "text", text: note.text },
      ],
      response_metadata: { model_name: "model-1", finish_reason: "stop" },
      // Some releases of @langchain/core do not serialize it.
      ...(note.data.isElaborate && { usage_metadata: USAGE }),
    },
  ],
  (note) => {
    const call = {
      type: "tool_call",
      id: note.id("call_"),
      name: "add",
      args: { terms: [1, 2.5] },
    };
    return ["AIMessage", { content: "", tool_calls: [call] }];
  },
  (note) => {
    const call = { tool_call_id: note.id("call_"), name: "add", status: "error" };
    return ["ToolMessage", { content: note.text, ...call, artifact: { rows: [3] } }];
  },
];

/** A plain object, where the adapter cannot see @langchain/core.
 * @param {Note} note @param {number} turn */
export function message(note, turn) {
  const [name, own] = KINDS[turn % KINDS.length](note);
  const fields = { id: note.id(""), ...own };
  return classes ? new classes[name](fields) : fields;
}

export const builtInValues = () => ({
  tags: new Set(["new", "paid"]),
  prices: new Map([["tea", 2.5]]),
  pattern: /^order-\d+$/i,
  file: new Uint8Array(Buffer.from(PNG, "base64")),
});
