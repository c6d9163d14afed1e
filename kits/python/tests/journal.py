"""A tiny framework that journals its steps, on a store with the flaw that the argument names."""

import json
import os
import random
import sys

from sessionproof.frameworks import Scenario, approval, effect, openai_agents

FLAW = sys.argv[1]


class InMemory:
    def __init__(self):
        self.items = []

    def add_items(self, items):
        self.items += items

    def get_items(self, limit=None):
        return self.items[-(limit or 0) :]

    pop_item = clear_session = NotImplemented


class InFile(InMemory):
    def __init__(self, place, session):
        self.file = place.dir / (f"{os.getpid()}" if FLAW == "forgets" else "journal")
        self.items = json.loads(self.file.read_bytes()) if self.file.exists() else []

    def add_items(self, items):
        self.items += [it.upper() if FLAW == "shouts" and it == "shipped" else it for it in items]
        if FLAW != "buffers" or items == ["shipped"] or items == ["ordered"]:
            self.save()

    def save(self):
        draft = self.file if FLAW == "in-place" else self.file.with_name("draft")
        with draft.open("w") as file:
            file.write(json.dumps(self.items))
            file.flush()
            if FLAW != "never-syncs":
                os.fsync(file.fileno())
        draft.rename(self.file)
        folder = os.open(self.file.parent, os.O_RDONLY)
        os.fsync(folder)
        os.close(folder)


def steps(*work):
    """A turn that does each step once, unless a crash comes before it is journalled."""

    def play(turn):
        for name, act in work:
            if name not in turn.store.get_items():
                act(name)
                turn.store.add_items([name])
        return turn.store.get_items()

    return play


def resend(turn):
    turn.store.add_items(["note"])


def fail(turn):
    raise KeyError("no such order")


ORDER = {
    "order": steps(("ordered", str)),
    "deliver": steps(("approved", approval), ("paid", effect), ("shipped", effect)),
    "look": steps(),
}
OWN = {
    "shop": ORDER,
    "resends": {"send": resend, "look": steps()},
    "random": {"draw": lambda turn: random.random()},
    "mistaken": {"fail": fail},
    "Bad Name": ORDER,
}


class Journal(openai_agents.serve.__self__):
    scenarios = (Scenario("order", ORDER), Scenario("later", {"fail": fail}))

    @classmethod
    def in_memory(cls, fuse):
        return lambda place, session: fuse.guard(InMemory(), "add_items")


own = [Scenario(name, OWN[name]) for name in sys.argv[2:]]
Journal.serve(InFile, name="journal", durability="power", scenarios=own)
