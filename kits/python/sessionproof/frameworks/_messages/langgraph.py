"""The values that LangGraph's serializer promises to keep, beside messages."""

import importlib
from collections import deque
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from enum import Enum
from typing import Any
from uuid import UUID

from ..._payloads import Row
from .samples import PDF, URL


class Size(Enum):
    LARGE = "large"


@dataclass
class Square:
    side: int
    area: int = field(init=False)

    def __post_init__(self) -> None:
        self.area = self.side**2


def built_in_values() -> Row:
    documents = importlib.import_module("langchain_core.documents")
    return {
        "at": datetime(2026, 1, 2, 3, 4, 5, 678_901, timezone(timedelta(hours=1))),
        "day": date(2026, 1, 2),
        "wait": timedelta(seconds=90),
        "price": Decimal("0.10"),
        "order": UUID(int=7),
        "tags": {"new", "paid"},
        "queue": deque([1, 2]),
        "file": PDF,
        "by_number": {1: "one"},
        "document": documents.Document("Returns are free.", metadata={"source": URL}),
    }


def own_values() -> Row:
    """Those of an application's own types."""
    return {"size": Size.LARGE, "square": Square(3)}


def graph_types() -> Any:
    """The module of `Send` and `Interrupt`. A saver can be installed without it."""
    try:
        return importlib.import_module("langgraph.types")
    except ImportError:
        return None
