"""Acknowledges every commit and keeps nothing."""

from sessionproof import serve


class Forgetful:
    def __init__(self, place):
        pass

    def commit(self, session, writes):
        pass

    def entries(self, session):
        return []


serve(Forgetful, name="forgetful", durability="none")
