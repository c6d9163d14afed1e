// LangGraph's `SqliteSaver` for Node.
import { langgraph } from "sessionproof/frameworks";
import { SqliteSaver } from "@langchain/langgraph-checkpoint-sqlite";

function* saver({ dir }) {
  const made = SqliteSaver.fromConnString(`${dir}/db`);
  yield made;
  made.db.close();
}

await langgraph.serve(saver, { name: "lgjs_sqlite", durability: "process", writers: "many" });
