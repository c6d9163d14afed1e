CREATE TABLE log (
  slot INTEGER PRIMARY KEY, session INT, id TEXT, parent TEXT, parent_seq INT, type TEXT,
  timestamp INT, input INT, output INT, cost ANY, adjustment INT, payload TEXT,
  UNIQUE (session, id)
) STRICT;
CREATE TABLE state (
  slot INTEGER PRIMARY KEY, session INT, kind INT, namespace TEXT, key TEXT,
  source TEXT, rank INT, is_bytes INT, content ANY
) STRICT;
CREATE INDEX state_by_key ON state (session, kind, namespace, key);
