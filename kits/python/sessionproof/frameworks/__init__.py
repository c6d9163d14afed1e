"""Ready-made adapters for the stores of agent frameworks.

Each module has one function, `serve`, which imports its framework when it is called.
"""

from . import claude_agent_sdk, google_adk, langchain, langgraph, llamaindex, openai_agents, strands

__all__ = [
    "claude_agent_sdk",
    "google_adk",
    "langchain",
    "langgraph",
    "llamaindex",
    "openai_agents",
    "strands",
]
