"""Put an agent session store behind the sessionproof conformance suite."""

from ._errors import ErrorKind, StoreError
from ._operations import Capability
from ._serve import serve
from ._types import (
    Branch,
    Element,
    Entry,
    ForkPoint,
    Listing,
    ListPage,
    Meta,
    Place,
    Projection,
    Receipt,
    Scan,
    Totals,
    Usage,
    Value,
    Window,
    Write,
)

__all__ = [
    "Branch",
    "Capability",
    "Element",
    "Entry",
    "ErrorKind",
    "ForkPoint",
    "ListPage",
    "Listing",
    "Meta",
    "Place",
    "Projection",
    "Receipt",
    "Scan",
    "StoreError",
    "Totals",
    "Usage",
    "Value",
    "Window",
    "Write",
    "serve",
]
