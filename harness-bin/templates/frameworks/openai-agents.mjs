import { openaiAgents } from "sessionproof/frameworks";
import { MemorySession } from "@openai/agents-core";

await openaiAgents.serve((_place, sessionId) => new MemorySession({ sessionId }), {
  name: "mine",
  durability: "none",
});
