// The messages that Mastra's agents save. A system message is never among them.
/** @import { Note, Row } from "../transcript.mjs" */
import { PNG, PNG_URL, SIGNATURE, SOURCE, THOUGHT } from "./samples.mjs";

/** @param {Note} note @param {Row} fields */
function toolPart(note, fields) {
  const call = { toolCallId: note.id("call_"), toolName: "lookUp", args: { terms: [1, 2.5] } };
  return { type: "tool-invocation", toolInvocation: { ...call, ...fields } };
}

/** @type {((note: Note) => Row)[]} */
const KINDS = [
  () => ({ role: "user", parts: [] }),
  () => ({
    role: "user",
    parts: [{ type: "file", mimeType: "image/png", data: PNG }],
    experimental_attachments: [{ name: "pixel.png", contentType: "image/png", url: PNG_URL }],
  }),
  () => ({
    role: "assistant",
    parts: [
      { type: "step-start" },
      {
        type: "reasoning",
        reasoning: THOUGHT,
        details: [{ type: "text", text: THOUGHT, signature: SIGNATURE }],
        providerMetadata: { anthropic: { signature: SIGNATURE } },
      },
      { type: "source", source: { sourceType: "url", id: "manual", url: SOURCE } },
    ],
    metadata: { modelId: "model-1", score: 0.5 },
  }),
  (note) => ({ role: "assistant", parts: [toolPart(note, { state: "call" })] }),
  (note) => ({
    role: "assistant",
    parts: [toolPart(note, { state: "result", result: { output: note.output } })],
  }),
];

/** An update keeps a message's kind, so the note holds it. @param {Note} note */
export const kindFor = (note) => (note.fitsInText ? note.pick(KINDS.length) : KINDS.length - 1);

/** @param {Note} note @returns {{ role: string, content: Row }} */
export function body(note) {
  const { role, parts, ...rest } = KINDS[note.data.kind]?.(note) ?? KINDS[0](note);
  const own = note.fitsInText
    ? { type: "text", text: note.text }
    : { type: "data-result", data: note.data };
  return { role, content: { format: 2, parts: [...parts, own], ...rest } };
}

/** What an agent saves while a tool runs, to save it again with the result. @param {Note} note */
export function draft(note) {
  const parts = [toolPart(note, { state: "call" })];
  return { role: "assistant", content: { format: 2, parts, metadata: { isDraft: true } } };
}

/** @param {Row} message */
export const isDraft = ({ content }) => content?.metadata?.isDraft && content.parts?.length === 1;
