// LangGraph's `MongoDBSaver` for Node.
import { langgraph } from "sessionproof/frameworks";
import { MongoDBSaver } from "@langchain/langgraph-checkpoint-mongodb";
import { MongoClient } from "mongodb";

async function* saver({ url, namespace }) {
  const client = new MongoClient(url);
  yield new MongoDBSaver({ client, dbName: namespace });
  await client.close();
}

async function destroy({ url, namespace }) {
  const client = new MongoClient(url);
  await client
    .db(namespace)
    .dropDatabase()
    .finally(() => client.close());
}

await langgraph.serve(saver, {
  name: "lgjs_mongodb",
  durability: "process",
  writers: "many",
  destroy,
});
