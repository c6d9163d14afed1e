#!/usr/bin/env node
import { spawn } from "node:child_process";
import { constants } from "node:os";
import { findBinary } from "../src/binary.mjs";

const COULD_NOT_RUN = 2;

/** @param {string} problem @returns {never} */
function fail(problem) {
  console.error(`error: ${problem}`);
  process.exit(COULD_NOT_RUN);
}

const own = `sessionproof-${process.platform}-${process.arch}`;
const binary = findBinary() ?? fail(`install the package ${own}, or set SESSIONPROOF_BIN`);
const child = spawn(binary, process.argv.slice(2), { stdio: "inherit" });
// The program cleans up and reports what it has, so this process must outlive it.
for (const signal of /** @type {const} */ (["SIGINT", "SIGTERM", "SIGHUP"])) {
  process.on(signal, () => child.kill(signal));
}
child.on("error", (cause) => fail(`cannot start ${binary}: ${cause.message}`));
child.on("exit", (code, signal) => process.exit(signal ? 128 + constants.signals[signal] : code));
