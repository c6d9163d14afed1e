"""Scenarios, in which a real framework takes turns on the store, and each binding's own."""
