// A session under the real runner. A run is given as the items that it is to add to the session:
// the model and the tools answer from them, and they are what is due afterwards.
/** @import { Row } from "../transcript.mjs" */
/** @import { BindingTurn } from "./scenario.mjs" */
import { isSame } from "../answers.mjs";
import { installed } from "../installed.mjs";
import { comparable, replayed } from "../messages/openai-agents.mjs";
import { text } from "./rows.mjs";
import { approval, effect, NotApplicable, needed, SESSION } from "./scenario.mjs";

const CORE = "@openai/agents-core";

/** Some package managers show an application only the package that it asked for. */
export const load = () =>
  needed(!installed(CORE) && installed("@openai/agents") ? "@openai/agents" : CORE);

/** @param {Row} item */
const isTheModels = (item) => item.role !== "user" && item.type !== "function_call_result";

/** @param {Row[]} items @returns {Row[][]} */
function repliesIn(items) {
  /** @type {Row[][]} */
  const replies = [];
  for (const [at, item] of items.entries()) {
    if (!isTheModels(item)) continue;
    if (at === 0 || !isTheModels(items[at - 1])) replies.push([]);
    replies.at(-1)?.push(item);
  }
  return replies;
}

export class Chat {
  #turn;
  #name;
  /** Each item that the session may hold. @type {Row[]} */
  #known;

  /** @param {BindingTurn} turn @param {any} session @param {string} name */
  constructor(turn, session, name) {
    this.session = session;
    this.#turn = turn;
    this.#name = name;
    turn.carry[name] ??= { due: [], known: [] };
    /** `due` is what the session holds, and `state` is a run that waits. @type {Row} */
    this.kept = turn.carry[name];
    this.#known = this.kept.known;
  }

  /** @param {BindingTurn} turn */
  static async of(turn, name = SESSION) {
    const session = await turn.storeOf(name);
    if (session.runCompaction)
      throw new NotApplicable("needs a session that calls no model itself");
    return new Chat(turn, session, name);
  }

  /** Makes a value part of the outcome, with what a store may change in its items undone.
   * @param {string} label @param {Row[]} items @param {Row[]} [due] */
  saw(label, items, due) {
    const { session } = this;
    /** @param {Row} got */
    const asWritten = (got) =>
      this.#known.find((item) => {
        const forms = [
          item,
          session.prepareHistoryItemForModelInput?.(structuredClone(item)) ?? item,
        ];
        return forms.some((it) => isSame(...comparable(session, it, got)));
      }) ?? got;
    this.#turn.saw(label, items.map(asWritten), due);
  }

  /** @param {Row[]} items */
  #model(items) {
    const replies = repliesIn(items);
    /** @param {Row} request */
    const reply = ({ input }) => {
      requests.push(structuredClone(input));
      const usage = { requests: 1, inputTokens: 1, outputTokens: 1, totalTokens: 2 };
      return { id: "response", usage, output: structuredClone(replies.shift() ?? []) };
    };
    /** @type {Row[][]} */
    const requests = [];
    return {
      requests,
      getResponse: async (/** @type {Row} */ request) => reply(request),
      /** @param {Row} request */
      async *getStreamedResponse(request) {
        yield { type: "response_done", response: reply(request) };
      },
    };
  }

  /** @param {Row} api @param {unknown} model @param {Row[]} items */
  #agents({ Agent, tool }, model, items) {
    const tools = ["find", "pay", "refund"].map((name) =>
      tool({
        name,
        description: name,
        parameters: { type: "object", properties: {}, required: [], additionalProperties: true },
        strict: false,
        needsApproval: name === "refund",
        /** @param {Row} input @param {unknown} _ @param {Row} details */
        execute({ order }, _, { toolCall }) {
          effect(`${name} ${order}`);
          return items.find((it) => it.output && it.callId === toolCall.callId)?.output.text;
        },
      }),
    );
    const billing = new Agent({ name: "billing", model, tools });
    return { billing, triage: new Agent({ name: "triage", model, tools, handoffs: [billing] }) };
  }

  /**
   * Runs the agent that had the last word. A run without a user's message approves what waits.
   * @param {(tag: string) => Row[]} script The items. Their new ids end in the tag.
   * @param {Row} [options] For `run`.
   */
  async run(script, options) {
    // A model that is asked again makes up other ids.
    const items = script(this.#turn.resume ? "_again" : "");
    this.#known.push(...items, ...(this.#turn.resume ? script("") : []));
    const [api, model] = [await load(), this.#model(items)];
    /** @type {Row} */
    const agents = this.#agents(api, model, items);
    const agent = agents[this.kept.agent ?? "triage"];
    let input = structuredClone(items.slice(0, 1));
    if (items[0].role !== "user") {
      const state = await api.RunState.fromString(agent, this.kept.state);
      for (const waiting of state.getInterruptions()) {
        approval(`${waiting.rawItem.name} ${waiting.rawItem.arguments}`);
        state.approve(waiting);
      }
      input = state;
    }
    const runner = new api.Runner({
      modelProvider: { getModel: () => model },
      tracingDisabled: true,
    });
    const result = await runner.run(agent, input, { session: this.session, ...options });
    for await (const _ of options?.stream ? result : []);
    await result.completed;
    this.kept.state = result.interruptions.length > 0 ? result.state.toString() : null;
    this.kept.agent = result.lastAgent.name;
    const due = replayed([...this.kept.due, items[0]]);
    this.saw("the model's input", model.requests[0], due);
    this.kept.due = replayed([...this.kept.due, ...items]);
    await this.look();
  }

  /** @param {number} [limit] */
  async look(limit) {
    const items = await (limit ? this.session.getItems(limit) : this.session.getItems());
    const call = `session(${text(this.#name)}).getItems(${limit ?? ""})`;
    this.saw(call, replayed(items), this.kept.due.slice(-(limit ?? 0)));
  }
}
