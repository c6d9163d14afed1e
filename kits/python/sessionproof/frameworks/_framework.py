"""What a binding needs of its framework, and what to say when that is not there."""

import importlib
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from types import SimpleNamespace


@dataclass(frozen=True)
class Framework:
    package: str
    tested: str
    # What the framework calls a store, and the methods by which one is known.
    interface: str
    methods: Sequence[str]
    # The names to import, by module.
    imports: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def load(self) -> SimpleNamespace:
        """The imported names. Ends the process if one is missing."""
        names = {}
        try:
            for module, wanted in self.imports.items():
                loaded = importlib.import_module(module)
                names.update({name: getattr(loaded, name) for name in wanted})
        except (ImportError, AttributeError) as cause:
            sys.exit(self.misfit(f"cannot import what the binding needs: {cause}"))
        return SimpleNamespace(**names)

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
