import { execFile, execFileSync, spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { findBinary } from "./binary.mjs";

/** @typedef {{ rule: string, outcome: string, detail: string }} Result */

// The binary limits each request itself, so the runner's limit is set as high as a timer allows.
const NO_TIMEOUT = { timeout: 2 ** 31 - 1 };

/**
 * An adapter that does not start has no scenarios, and then the run says what is wrong.
 * @param {string} binary @param {string[]} command @param {boolean} host @returns {string[]}
 */
function ruleIds(binary, command, host) {
  const listing = ["rules", "--json"];
  try {
    const asked = host
      ? ""
      : spawnSync(binary, [...listing, "--", ...command], { encoding: "utf8" }).stdout;
    /** @type {{ id: string }[]} */
    const rules = JSON.parse(asked || execFileSync(binary, listing, { encoding: "utf8" }));
    return rules.map(({ id }) => id).filter((id) => id.startsWith("host.") === host);
  } catch (cause) {
    const advice = "put sessionproof on PATH, or its path in SESSIONPROOF_BIN";
    throw new Error(`cannot list the rules with ${binary}; ${advice}`, { cause });
  }
}

/**
 * @param {string} binary @param {string[]} command
 * @param {string[]} options The subcommand comes first.
 * @returns {Promise<{ results: Result[], status: unknown, output: string, untraced?: string }>}
 */
async function runSuite(binary, command, options) {
  const folder = await mkdtemp(join(tmpdir(), "sessionproof-report-"));
  try {
    const file = join(folder, "report.json");
    const args = [...options, "--json", file, "--", ...command];
    const run = await promisify(execFile)(binary, args, { maxBuffer: Infinity }).catch((e) => e);
    const status = run.signal ?? run.code ?? 0;
    const output = `sessionproof ended with ${status}:\n${run.stdout}${run.stderr}`;
    if (!existsSync(file)) throw new Error(output);
    /** @type {{ results: Result[], untraced?: string }[]} */
    const [{ results, untraced }] = JSON.parse(await readFile(file, "utf8")).backends;
    const anyRan = results.some(({ outcome }) => outcome !== "skip");
    if (status === 2 && !(untraced && anyRan)) throw new Error(output);
    return { results, status, output, untraced };
  } finally {
    await rm(folder, { recursive: true });
  }
}

/** @param {Result} result */
const failed = ({ outcome }) => !["pass", "skip", "known-failure"].includes(outcome);

/** @type {typeof import("./testing.mjs").conformance} */
export function conformance(test, command, options = [], { host = false } = {}) {
  const binary = findBinary() ?? "sessionproof";
  const rules = ruleIds(binary, command, host);
  /** @type {ReturnType<typeof runSuite> | undefined} */
  let started;
  const run = () => (started ??= runSuite(binary, command, [host ? "host" : "run", ...options]));

  for (const rule of rules) {
    test(rule, NO_TIMEOUT, async (context) => {
      const result = (await run()).results.find((result) => result.rule === rule);
      if (!result) context.skip("not selected by the options of this run");
      else if (failed(result)) throw new Error(`${result.outcome}: ${rule}\n${result.detail}`);
      else if (result.outcome === "skip") context.skip(result.detail);
      else if (result.outcome === "known-failure") context.skip("known failure");
    });
  }

  // What no test above would show: an unmet `--require`, or a failed rule from `--spec`.
  test("the run as a whole", NO_TIMEOUT, async (context) => {
    const { results, status, output, untraced } = await run();
    if (status === 2) return void context.skip(`not measured: ${untraced}`);
    const failures = results.filter(failed);
    const shown = failures.length > 0 && failures.every(({ rule }) => rules.includes(rule));
    if (status !== 0 && !shown) throw new Error(output);
  });
}
