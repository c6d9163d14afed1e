import { serve } from "sessionproof/frameworks/mastra";
import { LibSQLStore } from "@mastra/libsql";

await serve(({ dir }) => new LibSQLStore({ id: "mine", url: `file:${dir}/db` }), {
  name: "mine",
  durability: "process",
});
