export * as langgraph from "./langgraph.mjs";
export * as mastra from "./mastra.mjs";
export * as openaiAgents from "./openai-agents.mjs";
