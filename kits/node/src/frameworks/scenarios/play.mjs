// Plays one turn on the store under test, or a whole scenario on an in-memory one.
/** @import { Scenario } from "../index.mjs" */
/** @import { Row } from "../transcript.mjs" */
/** @import { BindingTurn, Effect, Stage } from "./scenario.mjs" */
import { setImmediate } from "node:timers/promises";
import { StoreError } from "../../errors.mjs";
import { writeStdout } from "../../stdout.mjs";
import { expect } from "../answers.mjs";
import { Fuse } from "./fuse.mjs";
import { rows } from "./rows.mjs";
import { declaration, listeners, NotApplicable, SESSION } from "./scenario.mjs";

/**
 * @typedef {object} Binding
 * @property {(factory: () => unknown) => Promise<unknown>} connect Gives what its methods get.
 * @property {(prepared: unknown) => unknown} connectionOf The connection under that.
 */

/** The harness hears of each effect at once, since this process may not live to answer.
 * @param {Effect} params */
function notify(params) {
  void writeStdout(`${JSON.stringify({ jsonrpc: "2.0", method: "effect", params })}\n`);
}

/**
 * A framework may await a failed write only later, by when Node would have ended the process.
 * @param {() => unknown} body @param {(effect: Effect) => void} listener
 */
async function watching(body, listener) {
  /** @type {unknown[]} */
  const unhandled = [];
  const keep = (/** @type {unknown} */ reason) => unhandled.push(reason);
  process.on("unhandledRejection", keep);
  listeners.add(listener);
  try {
    const returned = await Promise.resolve().then(body).finally(setImmediate);
    if (unhandled.length > 0) throw unhandled[0];
    return returned;
  } finally {
    listeners.delete(listener);
    process.off("unhandledRejection", keep);
  }
}

/** @param {unknown} error @returns {Row} */
function failure(error) {
  if (error instanceof NotApplicable) return { skip: error.message };
  return { error: Buffer.from(String(error)).toString() };
}

export class Player {
  #stage;
  #binding;
  #scenarios;

  /** @param {Stage} stage @param {Scenario[]} own The user's. @param {Binding} binding */
  constructor(stage, own, binding) {
    this.#stage = stage;
    this.#binding = binding;
    this.#scenarios = [...stage.scenarios, ...own];
    this.declared = this.#scenarios.map((it, at) => declaration(it, at >= stage.scenarios.length));
  }

  /** @param {string} name @returns {((turn: BindingTurn) => unknown)[]} */
  #turns(name) {
    const scenario = this.#scenarios.find((it) => it.name === name);
    if (!scenario) throw new StoreError("invalid", `unknown scenario ${name}`);
    return Object.values(scenario.turns);
  }

  /** @param {unknown} prepared @param {Row} request @returns {Promise<Row>} */
  async turn(prepared, request, listener = notify) {
    /** @type {[string, string][]} */
    const seen = [];
    /** @type {Map<string, number>} */
    const labels = new Map();
    const connection = this.#binding.connectionOf(prepared);
    const storeOf = (/** @type {string} */ session) => this.#stage.storeOf(connection, session);
    try {
      await this.#stage.goOffline();
      /** @type {BindingTurn} */
      const turn = {
        store: await storeOf(SESSION),
        storeOf,
        resume: request.resume,
        crashed: request.crashed,
        carry: structuredClone(request.carry ?? {}),
        binding: prepared,
        saw(name, value, due) {
          const count = (labels.get(name) ?? 0) + 1;
          labels.set(name, count);
          // Differences are found by their paths, so no two values may have the same.
          const label = count > 1 ? `${name} #${count}` : name;
          // A turn that was sent twice may rightly have left more.
          if (due !== undefined && !request.crashed) expect(label, due, value);
          for (const row of rows(label, value)) seen.push(row);
        },
      };
      const play = this.#turns(request.scenario)[request.turn];
      const returned = await watching(() => play(turn), listener);
      if (returned !== undefined) turn.saw("the turn's result", returned);
      // A rehearsal's next turn is to get what one in another process would.
      return { rows: seen, carry: JSON.parse(JSON.stringify(turn.carry)) };
    } catch (error) {
      if (error instanceof NotApplicable) return failure(error);
      throw error;
    }
  }

  /** @param {Row} request @returns {Promise<Row>} */
  async rehearse({ scenario, kill }) {
    const fuse = new Fuse();
    let connected;
    try {
      connected = await this.#binding.connect(await this.#stage.inMemory(fuse));
    } catch (error) {
      return { turns: [failure(error)] };
    }
    /** @type {[Row[], Effect[]]} */
    const [turns, before] = [[], []];
    for (const turn of this.#turns(scenario).keys()) {
      const [resume, crashed] = [kill?.turn === turn, kill?.turn <= turn];
      const request = { scenario, turn, carry: turns.at(-1)?.carry };
      if (resume) {
        fuse.writes = kill.writes;
        const first = { ...request, resume: false, crashed: false };
        // Each framework wraps the fuse's error in its own way.
        await this.turn(connected, first, (it) => before.push(it)).catch(() => {});
        fuse.writes = Infinity;
      }
      /** @type {Effect[]} */
      const effects = [];
      const playing = this.turn(connected, { ...request, resume, crashed }, (it) =>
        effects.push(it),
      );
      const played = await playing.catch(failure);
      turns.push({ ...played, effects });
      if (!played.rows) break;
    }
    return { turns, before, stopped: fuse.hasBlown };
  }
}
