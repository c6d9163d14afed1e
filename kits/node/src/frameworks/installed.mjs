// The framework as the user's adapter finds it, which the kit itself may not.
import { existsSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";

/** @param {string} name @returns {{ folder: string, manifest: any } | undefined} */
export function installed(name) {
  const folders = createRequire(resolve(process.argv[1] ?? "adapter")).resolve.paths(name) ?? [];
  const folder = folders.map((it) => join(it, name)).find((it) => existsSync(`${it}/package.json`));
  if (!folder) return undefined;
  return { folder, manifest: JSON.parse(readFileSync(`${folder}/package.json`, "utf8")) };
}

/** @param {string} name @param {string} subpath @returns {Promise<any>} */
export async function importInstalled(name, subpath) {
  const found = installed(name);
  const exported = found?.manifest.exports ?? {};
  const target = (exported[subpath] ?? exported["./*"])?.import;
  if (!found || !target) return undefined;
  const file = (target.default ?? target).replace("*", subpath.slice(2));
  return import(pathToFileURL(join(found.folder, file)).href);
}
