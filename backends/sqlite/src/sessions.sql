CREATE TABLE sessions (
  number INTEGER PRIMARY KEY, owner TEXT NOT NULL, name TEXT NOT NULL, forked_from TEXT,
  next_seq INT, messages INT, input INT, output INT, cost ANY, alarm INT,
  UNIQUE (owner, name)
) STRICT;
