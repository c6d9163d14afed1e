"""Checks at start that an adapter can serve what it declares."""

from collections.abc import Iterable

from ._errors import check_choice
from ._types import Capability, Payloads

_METHODS: dict[Capability, tuple[str, ...]] = {
    "lifecycle": ("create", "open"),
    "listing": ("list_sessions",),
    "delete": ("delete",),
    "fork": ("fork",),
    "fork-at": ("fork_at",),
    "transfer": ("import_entries",),
    "log-file": ("locate",),
    "server": ("destroy",),
    "conditional-commit": ("commit_if",),
    "values": ("value", "values"),
    "lists": ("elements",),
    "usage": ("usage", "totals"),
    "projections": ("projection",),
    "alarms": ("alarm",),
    "scans": ("entry", "scan", "branch"),
    "flush": ("flush",),
}


def check_adapter(adapter: type, capabilities: Iterable[Capability], payloads: Payloads) -> None:
    def check_methods(who: str, methods: Iterable[str]) -> None:
        for method in methods:
            if not callable(getattr(adapter, method, None)):
                raise TypeError(
                    f"{who} needs the method {method}(), which {adapter.__name__} lacks"
                )

    check_choice("payloads", payloads, Payloads)
    check_methods("every adapter", ("commit", "entries"))
    for capability in capabilities:
        check_choice("a capability", capability, Capability)
        check_methods(f'the capability "{capability}"', _METHODS.get(capability, ()))
        if payloads != "text" and capability in ("verbatim", "exact-numbers"):
            raise ValueError(f'the capability "{capability}" needs payloads="text"')
