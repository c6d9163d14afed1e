// Mastra's `PostgresStore`, with its memory alone.
import { mastra } from "sessionproof/frameworks";
import { MemoryPG } from "@mastra/pg";
import pg from "pg";

const poolFor = ({ url }) => new pg.Pool({ connectionString: url }).on("error", () => {});

async function* memory(place) {
  const pool = poolFor(place);
  yield new MemoryPG({ pool, schemaName: place.namespace });
  await pool.end();
}

async function destroy(place) {
  const pool = poolFor(place);
  await pool.query(`DROP SCHEMA IF EXISTS ${place.namespace} CASCADE`).finally(() => pool.end());
}

await mastra.serve(memory, { name: "mastra_pg", durability: "process", writers: "many", destroy });
