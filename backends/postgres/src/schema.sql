CREATE TABLE main.sessions (
  number bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, name bytea NOT NULL, forked_from bytea,
  next_seq bigint, messages bigint, input bigint, output bigint, cost float8, alarm bigint,
  owner bytea NOT NULL
);
CREATE UNIQUE INDEX sessions_by_id ON main.sessions (sha256(owner), sha256(name));
CREATE TABLE main.log (
  slot bigint PRIMARY KEY, session bigint, id bytea, parent bytea, parent_seq bigint, type bytea,
  timestamp bigint, input bigint, output bigint, cost float8, adjustment bigint, payload bytea
);
CREATE UNIQUE INDEX log_by_id ON main.log (session, sha256(id));
CREATE TABLE main.state (
  slot bigint PRIMARY KEY, session bigint, kind bigint, namespace bytea, key bytea,
  source bytea, rank bigint, is_bytes bigint, content bytea
);
CREATE INDEX state_by_key ON main.state (session, kind, sha256(namespace), sha256(key), slot);
