import { createRequire } from "node:module";

/** The program: the one in `SESSIONPROOF_BIN`, or else the one that npm installed, if any. */
export function findBinary() {
  const file = process.platform === "win32" ? "sessionproof.exe" : "sessionproof";
  const packaged = `sessionproof-${process.platform}-${process.arch}/${file}`;
  try {
    return process.env.SESSIONPROOF_BIN || createRequire(import.meta.url).resolve(packaged);
  } catch {
    return undefined;
  }
}
