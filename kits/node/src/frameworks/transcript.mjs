// Entries as a framework's messages, and back. Each message holds a note: its entry, and whatever
// else it takes to build the message again. So any process can compare a message whole, with no
// memory of having written it.
/** @import { Entry } from "../index.mjs" */
import { createHash } from "node:crypto";
import { expect, shown, WrongAnswer } from "./answers.mjs";

/** @typedef {Record<string, any>} Row */

const START = '{"entry":';
const AWKWARD = /\\|\p{C}|(?! )\p{Z}/u;
const LONG_PAYLOAD = 50_000;
/** More than the 64 KiB of a TEXT column in MySQL. */
const LONG_OUTPUT = "A line of a long output.\n".repeat(4_000);

/** @param {Entry} entry @returns {Entry} */
export const fieldsOf = ({ id, parent, type, payload }) => ({ id, parent, type, payload });

/**
 * The role of a payload that is itself a chat message. Few rules send one. What a store may lack
 * and still work is tied to these, so that it fails those rules, and the rest are measured.
 * @param {Row} entry @returns {unknown}
 */
export const roleOf = (entry) => entry.payload?.role;

/** @param {Row} entry @returns {string | undefined} */
function textOf({ payload }) {
  const isText = typeof payload?.text === "string" && Object.keys(payload).length === 1;
  return isText ? payload.text : undefined;
}

/** @param {string} text */
const sumOf = (text) => Buffer.from(text).reduce((sum, it) => sum + it, 0);

export class Note {
  /** @param {Row} data `entry`, `salt`, `turn` and the binding's stamps. */
  constructor(data) {
    this.data = data;
  }

  /** @param {string} session @param {Row} entry @param {Row} [stamps] */
  static of(session, entry, stamps) {
    const text = textOf(entry)?.slice(0, 100) ?? "";
    const seed = JSON.stringify([session, entry.id, text]);
    const salt = createHash("sha256").update(seed).digest("hex").slice(0, 32);
    // Texts that count up then take the kinds of message in turn, so two short logs have all.
    const turn = sumOf(text) + 4 * sumOf(session);
    return new Note({ entry, salt, turn, ...stamps });
  }

  /** @param {any} value @returns {Note | undefined} */
  static in(value) {
    if (typeof value === "string" && value.includes(START)) {
      try {
        return Note.in(JSON.parse(value.slice(value.indexOf(START), value.lastIndexOf("}") + 1)));
      } catch {
        return undefined;
      }
    }
    if (typeof value !== "object" || !value) return undefined;
    if (value.entry && typeof value.salt === "string") return new Note(value);
    for (const inner of Object.values(value)) {
      const found = Note.in(inner);
      if (found) return found;
    }
    return undefined;
  }

  /** @returns {Entry} */
  get entry() {
    return this.data.entry;
  }

  get json() {
    return JSON.stringify(this.data);
  }

  get text() {
    return `About ${this.json}`;
  }

  /** What a tool printed, which is long if the payload is. */
  get output() {
    return (textOf(this.entry)?.length ?? 0) > LONG_PAYLOAD ? LONG_OUTPUT : "Done.\n";
  }

  /** Anything awkward has to reach the store as a value, and not escaped in a string. */
  get fitsInText() {
    return (textOf(this.entry)?.length ?? Infinity) <= LONG_PAYLOAD && !AWKWARD.test(this.json);
  }

  /** @param {string} prefix */
  id(prefix) {
    return `${prefix}${this.data.salt}`;
  }

  /** A conversation starts with the first kind of message. @param {number} count */
  pick(count) {
    return this.entry.parent ? 1 + (this.data.turn % (count - 1)) : 0;
  }
}

/**
 * The note of a message that is all it was written as.
 * @param {string} call @param {unknown} message
 * @param {(note: Note) => [due: unknown, got: unknown]} comparable
 *   The message of a note, and the one that came with what a store may change undone.
 */
export function verifiedNote(call, message, comparable) {
  const note = Note.in(message);
  if (!note || !Number.isInteger(note.data.turn)) {
    throw new WrongAnswer(`${call}: expected a message as it was stored, got ${shown(message)}`);
  }
  expect(call, ...comparable(note));
  return note;
}

/**
 * The last entries. Not every message is one, so it may take more than `last` of them.
 * @param {number} last @param {(limit: number) => Promise<unknown[]>} read
 * @param {(messages: any[], limit: number) => Entry[]} toEntries
 */
export async function tail(last, read, toEntries) {
  for (let asked = last; ; ) {
    const messages = await read(asked);
    const entries = toEntries(messages, asked);
    if (entries.length >= last || messages.length !== asked) return entries;
    asked += last - entries.length;
  }
}
