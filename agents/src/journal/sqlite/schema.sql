-- The journal itself. Rows are only ever added.
CREATE TABLE records (
    position  INTEGER PRIMARY KEY,
    enactment INTEGER NOT NULL,  -- its number, or 0 for the host's own records
    sequence  INTEGER NOT NULL,  -- its messages and timeouts so far
    time      INTEGER NOT NULL,  -- microseconds since 1970, UTC
    kind      TEXT NOT NULL,
    role      TEXT,
    name      TEXT,
    fields    TEXT,              -- a JSON object
    detail    TEXT,              -- a JSON object
    hash      BLOB NOT NULL
) STRICT;
CREATE INDEX records_by_enactment ON records (enactment);

-- What follows from the records, kept in the same transactions so that recovery need not read them all.
CREATE TABLE open_enactments (enactment INTEGER PRIMARY KEY) STRICT;
CREATE TABLE editions (edition INTEGER PRIMARY KEY, position INTEGER NOT NULL) STRICT;
CREATE TABLE start_keys (key TEXT PRIMARY KEY, enactment INTEGER NOT NULL) STRICT, WITHOUT ROWID;
CREATE TABLE declared_beliefs (
    agent TEXT, belief TEXT, position INTEGER NOT NULL, PRIMARY KEY (agent, belief)
) STRICT, WITHOUT ROWID;
CREATE TABLE beliefs (
    agent TEXT, belief TEXT, row TEXT, PRIMARY KEY (agent, belief, row)
) STRICT, WITHOUT ROWID;
CREATE TABLE outbox (place INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, effect TEXT NOT NULL) STRICT;
