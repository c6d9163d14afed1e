// What the harness needs to explain a failure: the store's own lines, stacks and versions.
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { dirname, join, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { inspect } from "node:util";

/** Whether the harness started this process to explain a failure. */
export const isDiagnosing = "SESSIONPROOF_DIAGNOSE" in process.env;

// The recorder reads what is written to this descriptor, which is not open.
const NOTES = 2_000_000_000;
const KIT = dirname(fileURLToPath(import.meta.url)) + sep;
const { writeSync } = fs;

/** The functions of `fs` and of a `FileHandle`, by the kinds of file call that they make. */
const FUNCTIONS = {
  "create,truncate,write,sync": "writeFile appendFile copyFile cp",
  "create,truncate": "open",
  write: "write writev",
  sync: "fsync fdatasync sync datasync",
  truncate: "truncate ftruncate",
  rename: "rename",
  unlink: "unlink rm rmdir",
  mkdir: "mkdir mkdtemp",
  link: "link symlink",
};

/** @param {string} line A line of a stack. @returns {[string, string] | undefined} */
function fileAndLine(line) {
  const [, place, number] =
    /^\s+at (?:async )?(?:.*? \()?(.+):(\d+):\d+\)?(?: \{)?$/.exec(line) ?? [];
  if (!place || !number || !/^(file:\/\/)?\//.test(place)) return undefined;
  return [place.startsWith("file:") ? fileURLToPath(place) : place, number];
}

/** The innermost line that belongs neither to Node nor to this kit. @param {string} stack */
function ownLine(stack) {
  const frames = stack.split("\n").map(fileAndLine);
  const [file, number] = frames.find((it) => it && !it[0].startsWith(KIT)) ?? [];
  if (!file) return undefined;
  const inPackage = file.split(`${sep}node_modules${sep}`).at(-1) ?? file;
  const here = process.cwd() + sep;
  return `${inPackage.startsWith(here) ? inPackage.slice(here.length) : inPackage}:${number}`;
}

/** The calls under way. Another thread makes them, so only their kind tells them apart.
 * @type {Set<{ kinds: string[], line: string }>} */
const underWay = new Set();

/** @param {string[]} kinds */
function tell(kinds) {
  for (const kind of kinds) {
    const calls = [...underWay].filter((call) => call.kinds.includes(kind));
    const lines = [...new Set(calls.map((call) => call.line))];
    try {
      writeSync(NOTES, `${kind} ${lines.length === 1 ? lines[0] : ""}`);
    } catch {
      // It always fails.
    }
  }
}

/** @param {any} owner @param {string} name @param {string[]} kinds */
function watch(owner, name, kinds) {
  const original = owner[name];
  if (typeof original !== "function") return;
  /** @this {unknown} @param {any[]} args */
  function watched(...args) {
    const line = ownLine(new Error().stack ?? "");
    if (!line) return original.apply(this, args);
    const call = { kinds, line };
    const end = () => underWay.delete(call) && tell(kinds);
    const callback = args.at(-1);
    if (typeof callback === "function") {
      args[args.length - 1] = (/** @type {unknown[]} */ ...results) => {
        end();
        callback(...results);
      };
    }
    underWay.add(call);
    tell(kinds);
    let isPending = false;
    try {
      const result = original.apply(this, args);
      isPending = result instanceof Promise || typeof callback === "function";
      return result instanceof Promise ? result.finally(end) : result;
    } finally {
      if (!isPending) end();
    }
  }
  // `promisify` looks at these.
  owner[name] = Object.defineProperties(watched, Object.getOwnPropertyDescriptors(original));
}

/** From now on, tells the recorder which line each file call comes from. This is slow. */
export async function tellSourceLines() {
  const handle = await fs.promises.open(process.execPath);
  await handle.close();
  for (const [kinds, names] of Object.entries(FUNCTIONS)) {
    for (const name of names.split(" ")) {
      watch(fs, `${name}Sync`, kinds.split(","));
      for (const owner of [fs, fs.promises, Object.getPrototypeOf(handle)]) {
        watch(owner, name, kinds.split(","));
      }
    }
  }
  syncBuiltinESMExports();
}

/** @param {string} folder @returns {any} */
function manifest(folder) {
  try {
    return JSON.parse(fs.readFileSync(join(folder, "package.json"), "utf8").trim());
  } catch {
    return undefined;
  }
}

/** Those of Node, and of the project around the adapter and its dependencies. */
export function versions() {
  let folder = dirname(process.argv[1] ?? ".");
  while (!manifest(folder) && folder !== dirname(folder)) folder = dirname(folder);
  const project = manifest(folder) ?? {};
  const names = Object.keys({ ...project.dependencies, ...project.devDependencies });
  const packages = [project, ...names.map((name) => manifest(join(folder, "node_modules", name)))];
  const known = packages.filter((it) => it?.name && typeof it.version === "string");
  const entries = known.map(({ name, version }) => [name, version]);
  return { Node: process.versions.node, ...Object.fromEntries(entries) };
}

/** The stack of an error and of its causes, and the store's line that the first came from.
 * @param {Error} error */
export function describe(error) {
  const chain = [error];
  for (let it = error.cause; it instanceof Error && !chain.includes(it); it = it.cause) {
    chain.unshift(it);
  }
  const lines = inspect(error).split("\n");
  const stack = lines.filter((line) => !fileAndLine(line)?.[0].startsWith(KIT)).join("\n");
  return { stack, location: chain.map((it) => ownLine(String(it.stack))).find(Boolean) };
}
