// Mastra's whole `LibSQLStore`, which opens the file itself.
import { mastra } from "sessionproof/frameworks";
import { LibSQLStore } from "@mastra/libsql";

await mastra.serve(({ dir }) => new LibSQLStore({ id: "store", url: `file:${dir}/db` }), {
  name: "mastra_libsql_store",
  durability: "process",
  writers: "many",
});
