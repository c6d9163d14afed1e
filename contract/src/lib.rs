//! A conformance suite for the stores that hold AI agents' sessions.
