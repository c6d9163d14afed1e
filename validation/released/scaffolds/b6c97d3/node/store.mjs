// A small store to start from: a file for each session, replaced whole by every append.
import { createHash } from "node:crypto";
import { open, readFile, rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";

/** Waits until a file's bytes, or a folder's names, are on the disk. @param {string} path */
async function sync(path) {
  const handle = await open(path);
  try {
    await handle.sync();
  } finally {
    await handle.close();
  }
}

/** @template Item */
export class Store {
  /** @param {string} dir */
  constructor(dir) {
    this.dir = dir;
  }

  /** @param {string} session @returns {Promise<Item[]>} */
  async read(session) {
    try {
      return JSON.parse(await readFile(this.#path(session), "utf8"));
    } catch (error) {
      if (/** @type {NodeJS.ErrnoException} */ (error).code === "ENOENT") return [];
      throw error;
    }
  }

  /** @param {string} session @param {Item[]} items */
  async append(session, items) {
    const path = this.#path(session);
    const draft = `${path}.tmp`;
    await writeFile(draft, JSON.stringify([...(await this.read(session)), ...items]));
    await sync(draft);
    await rename(draft, path);
    await sync(this.dir);
  }

  /** @param {string} session */
  async remove(session) {
    await rm(this.#path(session), { force: true });
    await sync(this.dir);
  }

  /** An id may be any text, so it cannot be the file's name. @param {string} session */
  #path(session) {
    return join(this.dir, `${createHash("sha256").update(session).digest("hex")}.json`);
  }
}
