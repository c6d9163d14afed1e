import { spawn } from "node:child_process";
import { once } from "node:events";

export const binary = process.env.SESSIONPROOF_BIN || "sessionproof";

/**
 * Starts an adapter. `request` gives the whole reply, `notifications` holds those so far, and
 * `close` gives the status and stderr.
 */
export function start(command, ...args) {
  const child = spawn(command, args);
  const closed = once(child, "close");
  const waiting = new Map();
  const notifications = [];
  let [sent, stdout, stderr] = [0, "", ""];
  child.stderr.on("data", (text) => {
    stderr += text;
  });
  child.stdout.setEncoding("utf8").on("data", (text) => {
    const lines = text.split("\n");
    lines[0] = stdout + lines[0];
    stdout = lines.pop();
    for (const message of lines.map((line) => JSON.parse(line))) {
      if (message.method) notifications.push(message);
      else waiting.get(message.id)(message);
    }
  });
  const send = (line, id = null) => {
    child.stdin.write(line);
    const ended = closed.then(() => Promise.reject(new Error(`the adapter ended: ${stderr}`)));
    return Promise.race([new Promise((resolve) => waiting.set(id, resolve)), ended]);
  };
  return {
    send,
    notifications,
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
