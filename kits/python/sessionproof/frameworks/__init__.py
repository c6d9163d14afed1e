"""Ready-made adapters for the stores of agent frameworks.

Each module has a function `serve`, which imports its framework when it is called.
"""

from . import claude_agent_sdk, google_adk, langchain, langgraph, llamaindex, openai_agents, strands
from ._scenarios.scenario import Scenario, Turn, approval, effect

__all__ = [
    "Scenario",
    "Turn",
    "approval",
    "claude_agent_sdk",
    "effect",
    "google_adk",
    "langchain",
    "langgraph",
    "llamaindex",
    "openai_agents",
    "strands",
]
