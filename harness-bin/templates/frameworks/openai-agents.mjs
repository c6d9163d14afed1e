import { serve } from "sessionproof/frameworks/openai-agents";
import { MemorySession } from "@openai/agents-core";

await serve((_place, sessionId) => new MemorySession({ sessionId }), {
  name: "mine",
  durability: "none",
});
