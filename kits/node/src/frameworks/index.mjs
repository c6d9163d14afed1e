import { binding as langgraphBinding } from "./langgraph.mjs";
import { binding as mastraBinding } from "./mastra.mjs";
import { binding as openaiAgentsBinding } from "./openai-agents.mjs";

export const langgraph = { serve: langgraphBinding.serve };
export const mastra = { serve: mastraBinding.serve };
export const openaiAgents = { serve: openaiAgentsBinding.serve };
