"""Checks at start that an adapter can serve what it declares."""

from collections.abc import Iterable

from ._errors import check_choice
from ._operations import OPERATIONS, Capability
from ._types import Payloads

# The kit stands in for these where an adapter has none.
_OPTIONAL = ("disconnect", "export_entries")


def _methods_of(capability: Capability | None) -> list[str]:
    if capability == "server":
        return ["destroy"]
    return [
        it.name for it in OPERATIONS if it.capability == capability and it.name not in _OPTIONAL
    ]


def check_adapter(adapter: type, capabilities: Iterable[Capability], payloads: Payloads) -> None:
    def check_methods(who: str, methods: Iterable[str]) -> None:
        for method in methods:
            if not callable(getattr(adapter, method, None)):
                raise TypeError(
                    f"{who} needs the method {method}(), which {adapter.__name__} lacks"
                )

    check_choice("payloads", payloads, Payloads)
    check_methods("every adapter", _methods_of(None))
    for capability in capabilities:
        check_choice("a capability", capability, Capability)
        check_methods(f'the capability "{capability}"', _methods_of(capability))
        if payloads != "text" and capability in ("verbatim", "exact-numbers"):
            raise ValueError(f'the capability "{capability}" needs payloads="text"')
