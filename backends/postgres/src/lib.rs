//! A store for AI agents' sessions on a PostgreSQL server.
