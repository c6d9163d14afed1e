import { binding as langgraphBinding } from "./langgraph.mjs";
import { binding as mastraBinding } from "./mastra.mjs";
import { binding as openaiAgentsBinding } from "./openai-agents.mjs";
import { scenario } from "./scenarios/langgraph-thread.mjs";

export { approval, effect } from "./scenarios/scenario.mjs";
export const langgraph = { serve: langgraphBinding.serve, scenario };
export const mastra = { serve: mastraBinding.serve };
export const openaiAgents = { serve: openaiAgentsBinding.serve };
