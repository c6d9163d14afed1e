import { serve } from "sessionproof/frameworks/langgraph";
import { MemorySaver } from "@langchain/langgraph-checkpoint";

await serve((_place) => new MemorySaver(), { name: "mine", durability: "none" });
