import { langgraph } from "sessionproof/frameworks";
import { MemorySaver } from "@langchain/langgraph-checkpoint";

await langgraph.serve((_place) => new MemorySaver(), { name: "mine", durability: "none" });
