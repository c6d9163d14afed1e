"""What some of the defects do to the data on its way through the store."""

import json
import re
import unicodedata

from defects import on
from session import Change
from sessionproof import Entry

_STRING_OR_NUMBER = re.compile(r'"(?:[^"\\]|\\.)*"|[-+.\deE]+')


def _rounded(token: re.Match[str]) -> str:
    text = token[0]
    return repr(float(text)) if re.fullmatch(r"-?\d{16,300}", text) else text


def _as_integer(entry_id: str | None) -> str | None:
    return entry_id and re.sub(r"\A0+(?=[0-9]+\Z)", "", entry_id)


def stored(write: Change) -> Change:
    change = dict(write)
    if on("numbers-as-doubles") and "payload" in change:
        change["payload"] = _STRING_OR_NUMBER.sub(_rounded, change["payload"])
    if on("payloads-normalised") and "payload" in change:
        change["payload"] = unicodedata.normalize("NFC", change["payload"])
    if on("entry-ids-as-integers") and change["kind"] == "entry":
        change["id"], change["parent"] = _as_integer(change["id"]), _as_integer(change["parent"])
    return change


def has_prefix(key: str, prefix: str) -> bool:
    if on("prefix-is-like"):
        pattern = re.escape(prefix).replace("%", ".*").replace("_", ".")
        return re.match(pattern, key, re.IGNORECASE | re.DOTALL) is not None
    return key.startswith(prefix)


def merged_payload(old: str, new: str) -> str:
    before, after = json.loads(old), json.loads(new)
    if isinstance(before, dict) and isinstance(after, dict):
        return json.dumps(before | after)
    return new


def last_branch(entries: list[Entry]) -> list[Entry]:
    branch: list[Entry] = []
    for entry in reversed(entries):
        if not branch or entry["id"] == branch[-1]["parent"]:
            branch.append(entry)
    return branch[::-1]
