// Reads what the bindings of the release b6c97d3 stored, which frozen data may still hold. They
// sent a stand-in for each message, and only its entry is judged. Each reader takes a message, and
// gives that entry, or nothing for a message of any other form.
/** @import { Entry } from "../index.mjs" */
/** @import { Row } from "./transcript.mjs" */

export const SUBGRAPH = "agent:5b1c0a7e-93d4-5c2f-8e61-7f0d2a4b9c38|tools";
/** The resource of every thread in Mastra. */
export const RESOURCE = "user";

/** @param {any} entry @returns {Entry | undefined} */
const whole = (entry) =>
  ["id", "parent", "type", "payload"].every((it) => entry?.[it] !== undefined) ? entry : undefined;

/** @param {any} item */
export const openaiAgents = (item) => whole(item?.providerData);

/** @param {any} message */
export function mastra(message) {
  const { toolCallId, toolName, args, result } = message?.content?.parts?.[0]?.toolInvocation ?? {};
  return whole({ id: toolCallId, parent: args?.parent, type: toolName, payload: result?.payload });
}

/** @param {Entry} entry */
export function mastraContent({ id, parent, type, payload }) {
  const call = { toolCallId: id, toolName: type, args: { parent }, result: { payload } };
  const toolInvocation = { state: "result", ...call };
  return { format: 2, parts: [{ type: "tool-invocation", toolInvocation }] };
}

/** The record that stood in for the value of the channel `messages`.
 * @param {any} messages @returns {Row | undefined} */
export const langgraph = (messages) => (whole(messages?.[0]?.entry) ? messages[0] : undefined);
