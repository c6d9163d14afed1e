// A store that puts its argument, a JSON string, wherever it has a say.
import { createInterface } from "node:readline";

const [, , quoted] = process.argv;
const text = JSON.parse(quoted);
const claims = { durability: "none", writers: "one", capabilities: ["delete", text] };

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  const firstId = params.writes?.[0]?.id;
  if (firstId === "h") {
    process.stderr.write(text);
    process.exit(1);
  }
  const results = {
    initialize: { protocol: 1, name: text, ...claims },
    connect: { conn: "c" },
    entries: { entries: [{ id: text, parent: null, type: text, payload: quoted }] },
  };
  const error = { code: -32000, message: text, data: { kind: "invalid" } };
  const answer = firstId === "e9" ? { error } : { result: results[method] ?? {} };
  console.log(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
}
