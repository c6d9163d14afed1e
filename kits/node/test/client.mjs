import { spawn } from "node:child_process";
import { once } from "node:events";

export const binary = process.env.SESSIONPROOF_BIN || "sessionproof";

/** Starts an adapter. `request` gives the whole reply; `close` gives the status and stderr. */
export function start(command, ...args) {
  const child = spawn(command, args);
  const closed = once(child, "close");
  const waiting = new Map();
  let [sent, stdout, stderr] = [0, "", ""];
  child.stderr.on("data", (text) => {
    stderr += text;
  });
  child.stdout.setEncoding("utf8").on("data", (text) => {
    const lines = text.split("\n");
    lines[0] = stdout + lines[0];
    stdout = lines.pop();
    for (const reply of lines.map((line) => JSON.parse(line))) waiting.get(reply.id)(reply);
  });
  const send = (line, id = null) => {
    child.stdin.write(line);
    return new Promise((resolve) => waiting.set(id, resolve));
  };
  return {
    send,
    request(method, params = {}) {
      const id = ++sent;
      return send(`${JSON.stringify({ jsonrpc: "2.0", id, method, params })}\n`, id);
    },
    async close() {
      child.stdin.end();
      return { status: (await closed)[0], stderr };
    },
  };
}
