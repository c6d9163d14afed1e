# Generated from the table of operations: see "Add an operation" in CONTRIBUTING.md.
# ruff: noqa: E501

from typing import Literal, NamedTuple

Capability = Literal[
    "lifecycle",
    "listing",
    "delete",
    "fork",
    "fork-at",
    "transfer",
    "log-file",
    "checksums",
    "server",
    "atomic-commit",
    "checked-entries",
    "verbatim",
    "exact-numbers",
    "seq",
    "conditional-commit",
    "values",
    "binary-values",
    "lists",
    "usage",
    "projections",
    "alarms",
    "scans",
    "flush",
    "ordered",
    "retention",
    "rewind",
    "update",
    "compact",
    "recent",
    "metadata",
    "paged-listing",
    "owners",
    "pop",
    "lazy-sessions",
    "one-write",
    "permanent-values",
    "fork-new-ids",
    "overlap",
    "single-writer-sessions",
    "wrong-key",
]


class Operation(NamedTuple):
    name: str
    wire: str
    selector: str | None
    capability: Capability | None
    params: list[str]
    reply: str
    field: str | None


OPERATIONS = [
    Operation("commit", "commit", None, None, ["session","writes"], "Committed", None),
    Operation("commit_if", "commit", "expectedSeq", "conditional-commit", ["session","expectedSeq","writes"], "Committed", None),
    Operation("entries", "entries", None, None, ["session"], "Entries", "entries"),
    Operation("disconnect", "disconnect", None, None, [], "Done", None),
    Operation("create", "create", None, "lifecycle", ["session"], "Meta", None),
    Operation("open", "open", None, "lifecycle", ["session"], "Meta", None),
    Operation("list_sessions", "list", None, "listing", [], "Sessions", "sessions"),
    Operation("delete", "delete", None, "delete", ["session"], "Done", None),
    Operation("fork", "fork", None, "fork", ["source","session"], "Meta", None),
    Operation("fork_at", "fork", "at", "fork-at", ["source","session","point"], "Meta", None),
    Operation("export_entries", "export", None, "transfer", ["session"], "Entries", "entries"),
    Operation("import_entries", "import", None, "transfer", ["session","entries"], "Done", None),
    Operation("locate", "locate", None, "log-file", ["session"], "Path", "path"),
    Operation("value", "value", None, "values", ["session","namespace","key"], "Value", "value"),
    Operation("values", "values", None, "values", ["session","namespace","prefix"], "Values", "values"),
    Operation("elements", "elements", None, "lists", ["session","namespace","key","window"], "Elements", "elements"),
    Operation("usage", "usage", None, "usage", ["session","window"], "Usage", "rows"),
    Operation("totals", "totals", None, "usage", ["session"], "Totals", None),
    Operation("projection", "projection", None, "projections", ["session","name"], "Projection", "projection"),
    Operation("alarm", "alarm", None, "alarms", ["session"], "Alarm", "at"),
    Operation("entry", "entry", None, "scans", ["session","id"], "Entry", "entry"),
    Operation("scan", "scan", None, "scans", ["session","scan"], "Entries", "entries"),
    Operation("branch", "branch", None, "scans", ["session","branch"], "Entries", "entries"),
    Operation("flush", "flush", None, "flush", [], "Done", None),
    Operation("rewind", "rewind", None, "rewind", ["session","to"], "Done", None),
    Operation("update", "update", None, "update", ["session","id","payload"], "Done", None),
    Operation("compact", "compact", None, "compact", ["session","through","entries"], "Done", None),
    Operation("recent", "entries", "last", "recent", ["session","last"], "Entries", "entries"),
    Operation("annotate", "annotate", None, "metadata", ["session","fields"], "Done", None),
    Operation("metadata", "metadata", None, "metadata", ["session"], "Metadata", "fields"),
    Operation("list_page", "list", "limit", "paged-listing", ["page"], "Listing", None),
    Operation("pop", "pop", None, "pop", ["session"], "Entry", "entry"),
]  # fmt: skip
