"""Put an agent runtime behind `sessionproof host`."""

from ._host_serve import serve_host
from ._host_types import Feature, LatestContext, Message, Reply, ToolCall
from ._host_world import World

__all__ = ["Feature", "LatestContext", "Message", "Reply", "ToolCall", "World", "serve_host"]
