// As reproduce.py, for Node: `node reproduce.mjs lgjs-1591`.
import { isDeepStrictEqual } from "node:util";

const name = process.argv[2];
try {
  const module = await import(`./on_${name.split("-")[0]}.mjs`);
  const [got, due] = await module[name.replace("-", "_")]();
  console.log(`expected ${JSON.stringify(due)}, got ${JSON.stringify(got)}`);
  process.exit(isDeepStrictEqual(got, due) ? 0 : 1);
} catch (error) {
  console.error(error);
  process.exit(2);
}
