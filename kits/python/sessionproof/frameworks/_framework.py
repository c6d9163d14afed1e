"""What a binding needs of its framework, and what to say when that is not there."""

import importlib
import inspect
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from types import SimpleNamespace


def _find(module: str, name: str) -> object:
    owner, _, part = name.partition(".")
    try:
        found = getattr(importlib.import_module(module), owner)
    except (ImportError, AttributeError):
        return None
    if not part:
        return found
    declared = getattr(found, "model_fields", None) or getattr(found, "__annotations__", {})
    return part if part in declared else None


@dataclass(frozen=True)
class Framework:
    package: str
    tested: str
    # What the framework calls a store.
    interface: str
    # The methods by which a store is known, each with the parameters that the binding relies on.
    methods: Mapping[str, Sequence[str]]
    # The module that defines the interface.
    base: str
    # The names to import, by module.
    imports: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # The same, for names that older releases lack. Those are then None. `Model.field` is the name
    # of a field.
    newer: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def load(self) -> SimpleNamespace:
        """The imported names. Ends the process if the installed release does not fit."""
        names = {}
        try:
            for module, wanted in self.imports.items():
                loaded = importlib.import_module(module)
                names.update({name: getattr(loaded, name) for name in wanted})
        except (ImportError, AttributeError) as cause:
            sys.exit(self.misfit(f"cannot import what the binding needs: {cause}"))
        if problem := self._difference_in_interface():
            sys.exit(self.misfit(problem))
        for module, wanted in self.newer.items():
            names.update({name: _find(module, name) for name in wanted})
        return SimpleNamespace(**names)

    def _difference_in_interface(self) -> str | None:
        # A store that only follows a protocol has no need of its framework, which is slow to load.
        if self.base.partition(".")[0] not in sys.modules:
            return None
        if (interface := _find(self.base, self.interface)) is None:
            return f"{self.base} has no {self.interface}"
        for name, wanted in self.methods.items():
            if not hasattr(interface, name):
                return f"{self.interface} has no {name}"
            known = inspect.signature(getattr(interface, name)).parameters
            if missing := [it for it in wanted if it not in known]:
                return f"{self.interface}.{name} takes no {', '.join(missing)}"
        return None

    def missing_methods(self, store: object) -> list[str]:
        # A property may read the store, so it is looked up on the class first.
        return [it for it in self.methods if not (hasattr(type(store), it) or hasattr(store, it))]

    def misfit(self, problem: str) -> str:
        from importlib import metadata  # Slow to import, and seldom needed.

        try:
            installed = f"{metadata.version(self.package)} is installed"
        except metadata.PackageNotFoundError:
            installed = "it is not installed"
        tested = f"{self.package} {self.tested}"
        return f"{problem}. The binding was tested with {tested}, and {installed}."
