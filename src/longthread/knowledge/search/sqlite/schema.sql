-- After any change here, or in how text is cut up or spelled for `words`, raise FORMAT in files.py.

CREATE TABLE state (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;

-- Each distinct piece of text, once, however many forks, prompts or file reads repeat it.
CREATE TABLE passages (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    hash BLOB NOT NULL UNIQUE,
    text TEXT NOT NULL
);
CREATE VIRTUAL TABLE words USING fts5(text, content='', columnsize=0, tokenize='porter unicode61 remove_diacritics 2');
CREATE VIRTUAL TABLE trigrams USING fts5(text, content='', columnsize=0, detail=none, tokenize='trigram');

-- Where a passage occurs. Within a session, the messages' places are in the order of their refs.
CREATE TABLE places (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    passage INTEGER NOT NULL,
    kind TEXT NOT NULL,
    session TEXT NOT NULL,  -- empty for memories, notes and commits
    ref TEXT NOT NULL,
    label TEXT NOT NULL,
    time REAL NOT NULL,
    files TEXT NOT NULL,  -- one a line
    version TEXT NOT NULL
);
CREATE INDEX places_by_passage ON places (passage, session);
CREATE INDEX places_by_owner ON places (session, kind, ref, version);
CREATE INDEX places_with_files ON places (files) WHERE files != '';

CREATE TABLE sessions (id TEXT PRIMARY KEY, message INTEGER, block INTEGER, revision INTEGER) WITHOUT ROWID;

-- What a result cannot tell by itself. Only calls that are ours or that name files are kept.
CREATE TABLE calls (session TEXT, id TEXT, ours INTEGER, files TEXT, PRIMARY KEY (session, id)) WITHOUT ROWID;

-- The passages that deserve a vector. Memories and notes go first, then the newest.
CREATE TABLE prose (passage INTEGER PRIMARY KEY, urgent INTEGER NOT NULL, time REAL NOT NULL, embedded INTEGER NOT NULL);
CREATE INDEX prose_waiting ON prose (urgent, time) WHERE NOT embedded;
CREATE TABLE vectors (id INTEGER PRIMARY KEY AUTOINCREMENT, passage INTEGER NOT NULL UNIQUE, vector BLOB NOT NULL);
