import { mastra } from "sessionproof/frameworks";
import { LibSQLStore } from "@mastra/libsql";

await mastra.serve(({ dir }) => new LibSQLStore({ id: "mine", url: `file:${dir}/db` }), {
  name: "mine",
  durability: "process",
});
