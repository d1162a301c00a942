"""A team's search index, and its record of what `migrate` has brought. A SQLite store needs neither."""

from alembic import op

revision = "0011"
down_revision = "0010"

# `english` would drop its stop words, which a query may consist of.
_WORDS = """
CREATE EXTENSION IF NOT EXISTS pg_trgm;
CREATE TEXT SEARCH DICTIONARY search_stems (TEMPLATE = snowball, LANGUAGE = english);
CREATE TEXT SEARCH CONFIGURATION search_words (COPY = simple);
ALTER TEXT SEARCH CONFIGURATION search_words ALTER MAPPING FOR asciiword, word WITH search_stems;
"""

_TABLES = """
-- In a project, each member has a shelf. The one with no owner is common to those who were granted the project.
CREATE TABLE search_shelves (
    id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    project_id integer NOT NULL REFERENCES projects ON DELETE CASCADE,
    owner_id integer REFERENCES users ON DELETE CASCADE,
    removal uuid NOT NULL DEFAULT gen_random_uuid(),
    UNIQUE NULLS NOT DISTINCT (project_id, owner_id)
);

-- Each distinct piece of text, once on a shelf. With the shelf as an array, GIN matches it along with the term, so
-- that no rows of other members are read. A short pending list keeps reads quick between vacuums.
CREATE TABLE search_passages (
    id bigint GENERATED ALWAYS AS IDENTITY,
    shelf integer NOT NULL REFERENCES search_shelves ON DELETE CASCADE,
    hash bytea NOT NULL,
    text text NOT NULL,
    words tsvector NOT NULL,
    UNIQUE (hash, shelf),
    PRIMARY KEY (id, shelf)
);
CREATE INDEX search_by_word ON search_passages USING gin ((ARRAY[shelf]), words) WITH (gin_pending_list_limit = 256);
CREATE INDEX search_by_trigram ON search_passages USING gin ((ARRAY[shelf]), text gin_trgm_ops)
WITH (gin_pending_list_limit = 1024);

-- Where a passage occurs. It leaves with its session, memory or note.
CREATE TABLE search_places (
    id bigint GENERATED ALWAYS AS IDENTITY,
    shelf integer NOT NULL REFERENCES search_shelves ON DELETE CASCADE,
    passage bigint NOT NULL,
    kind text NOT NULL,
    session_id text REFERENCES sessions ON DELETE CASCADE,
    memory_id integer REFERENCES memories ON DELETE CASCADE,
    note_id integer REFERENCES notes ON DELETE CASCADE,
    ref text NOT NULL,
    label text NOT NULL,
    time double precision NOT NULL,
    files text NOT NULL,
    version text NOT NULL,
    prose boolean NOT NULL,
    PRIMARY KEY (shelf, id),
    FOREIGN KEY (passage, shelf) REFERENCES search_passages (id, shelf) ON DELETE CASCADE
);
CREATE INDEX search_places_by_passage ON search_places (passage, session_id);
CREATE INDEX search_places_by_session ON search_places (session_id, kind) WHERE session_id IS NOT NULL;
CREATE INDEX search_places_by_memory ON search_places (memory_id) WHERE memory_id IS NOT NULL;
CREATE INDEX search_places_by_note ON search_places (note_id) WHERE note_id IS NOT NULL;
CREATE INDEX search_places_by_ref ON search_places (shelf, kind, ref) WHERE session_id IS NULL;
CREATE INDEX search_places_with_files ON search_places (shelf) WHERE files <> '';

CREATE TABLE search_sessions (
    session_id text PRIMARY KEY REFERENCES sessions ON DELETE CASCADE,
    shelf integer NOT NULL REFERENCES search_shelves ON DELETE CASCADE,
    message integer NOT NULL,
    block integer NOT NULL,
    revision integer NOT NULL
);
CREATE INDEX search_sessions_by_shelf ON search_sessions (shelf);

CREATE TABLE search_calls (
    session_id text REFERENCES search_sessions ON DELETE CASCADE,
    id_hash bytea,
    ours boolean NOT NULL,
    files text NOT NULL,
    PRIMARY KEY (session_id, id_hash)
);

-- The commits that each member's checkouts reach. A commit stays while anyone's do.
CREATE TABLE search_branches (
    shelf integer REFERENCES search_shelves ON DELETE CASCADE,
    owner_id integer DEFAULT longthread_user() REFERENCES users ON DELETE CASCADE,
    tips text NOT NULL DEFAULT '',
    commits text[] NOT NULL DEFAULT '{}',
    PRIMARY KEY (shelf, owner_id)
);

-- Members may use different models, so each one that is in use has its own vectors.
CREATE TABLE search_models (
    id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    shelf integer NOT NULL REFERENCES search_shelves ON DELETE CASCADE,
    name text NOT NULL,
    dimensions integer NOT NULL,
    used_on date NOT NULL DEFAULT current_date,
    UNIQUE (shelf, name),
    UNIQUE (id, shelf)
);
CREATE TABLE search_vectors (
    model integer,
    passage bigint,
    shelf integer NOT NULL,
    urgent boolean NOT NULL,
    time double precision NOT NULL,
    dimensions integer,
    vector halfvec,  -- null while the passage waits for it
    PRIMARY KEY (passage, model),
    FOREIGN KEY (model, shelf) REFERENCES search_models (id, shelf) ON DELETE CASCADE,
    FOREIGN KEY (passage, shelf) REFERENCES search_passages (id, shelf) ON DELETE CASCADE,
    CHECK (dimensions IS NOT DISTINCT FROM vector_dims(vector))
);
CREATE INDEX search_vectors_by_model ON search_vectors (model, dimensions, passage);
CREATE INDEX search_vectors_waiting ON search_vectors (model, urgent, time) WHERE dimensions IS NULL;
"""

# An HNSW index takes one size of vector, and members cannot make indexes. Other sizes are compared one by one.
_INDEXED_DIMENSIONS = (256, 384, 512, 768, 1024)
_NEAREST = """
CREATE INDEX search_by_meaning_{0} ON search_vectors USING hnsw ((vector::halfvec({0})) halfvec_ip_ops)
WHERE dimensions = {0}
"""

_DEFINER = "LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, public, pg_temp"
_BY_GIN = "SET enable_seqscan = off SET enable_indexscan = off SET plan_cache_mode = force_generic_plan"

# Under a policy, PostgreSQL uses no index for @@ or ILIKE, which are not leakproof. So these two run as the tables'
# owner, on the shelves that the policies would allow, and give out nothing but ids.
_FINDING = f"""
CREATE FUNCTION search_shelves_seen() RETURNS integer[] STABLE {_DEFINER} AS $$
DECLARE
    who integer := longthread_user();
BEGIN
    RETURN ARRAY(
        SELECT s.id FROM memberships m JOIN search_shelves s USING (project_id)
        WHERE m.user_id = who AND (s.owner_id = who OR s.owner_id IS NULL AND m.granted)
    );
END $$;

CREATE FUNCTION search_with_words(shelves integer[], wanted text[], most integer, newest boolean)
RETURNS SETOF text STABLE {_DEFINER} {_BY_GIN} AS $$
DECLARE
    seen integer[] := ARRAY(SELECT unnest(shelves) INTERSECT SELECT unnest(search_shelves_seen()));
    word text;
    phrase tsquery;
BEGIN
    FOREACH word IN ARRAY wanted LOOP
        phrase := phraseto_tsquery('search_words', word);
        IF newest THEN
            RETURN NEXT ARRAY(
                SELECT id FROM search_passages WHERE ARRAY[shelf] && seen AND words @@ phrase
                ORDER BY id DESC LIMIT most
            );
        ELSE
            RETURN NEXT ARRAY(SELECT id FROM search_passages WHERE ARRAY[shelf] && seen AND words @@ phrase LIMIT most);
        END IF;
    END LOOP;
END $$;

CREATE FUNCTION search_with_substring(shelves integer[], pattern text, most integer)
RETURNS text STABLE {_DEFINER} {_BY_GIN} AS $$
DECLARE
    seen integer[] := ARRAY(SELECT unnest(shelves) INTERSECT SELECT unnest(search_shelves_seen()));
BEGIN
    RETURN ARRAY(
        SELECT id FROM search_passages WHERE ARRAY[shelf] && seen AND text ILIKE pattern ORDER BY id DESC LIMIT most
    );
END $$;
"""

_REMOVING = f"""
CREATE FUNCTION search_sweep() RETURNS trigger {_DEFINER} AS $$
BEGIN
    -- First, since it waits for an indexer that may be giving one of these passages a new place.
    UPDATE search_shelves SET removal = gen_random_uuid() WHERE id IN (SELECT shelf FROM gone);
    DELETE FROM search_passages p
    WHERE id IN (SELECT passage FROM gone) AND NOT EXISTS (SELECT FROM search_places WHERE passage = p.id);
    RETURN NULL;
END $$;
CREATE TRIGGER sweep AFTER DELETE ON search_places REFERENCING OLD TABLE AS gone
FOR EACH STATEMENT EXECUTE FUNCTION search_sweep();

CREATE FUNCTION search_unlist() RETURNS trigger {_DEFINER} AS $$
BEGIN
    DELETE FROM search_places WHERE memory_id = OLD.id;
    RETURN NULL;
END $$;
CREATE TRIGGER unlist AFTER UPDATE ON memories
FOR EACH ROW WHEN (OLD.* IS DISTINCT FROM NEW.*) EXECUTE FUNCTION search_unlist();

REVOKE EXECUTE ON FUNCTION search_sweep, search_unlist FROM PUBLIC;
"""

_TRANSFERS = """
CREATE TABLE transfers (
    owner_id integer DEFAULT longthread_user() REFERENCES users ON DELETE CASCADE,
    key text,
    server_id bigint,
    state text NOT NULL,
    PRIMARY KEY (owner_id, key)
)
"""

_MINE = "owner_id = (SELECT longthread_user())"
_SEEN = "shelf = ANY ((SELECT search_shelves_seen())::integer[])"
_COMMON = "shelf IN (SELECT id FROM search_shelves WHERE owner_id IS NULL)"
_OF_SESSION = f"NOT {_COMMON} AND EXISTS (SELECT FROM sessions s WHERE s.id = session_id)"
_RIGHTLY_SHELVED = f"""CASE kind
    WHEN 'commit' THEN num_nonnulls(session_id, memory_id, note_id) = 0
    WHEN 'memory' THEN num_nonnulls(session_id, note_id) = 0
        AND EXISTS (SELECT FROM memories m WHERE m.id = memory_id AND m.common = ({_COMMON}))
    WHEN 'note' THEN num_nonnulls(session_id, memory_id) = 0
        AND NOT {_COMMON} AND EXISTS (SELECT FROM notes n WHERE n.id = note_id)
    ELSE num_nonnulls(memory_id, note_id) = 0 AND {_OF_SESSION}
END"""
_SHELF = f"""project_id IN (SELECT project_id FROM memberships) AND {_MINE}
    OR project_id IN (SELECT project_id FROM memberships WHERE granted) AND owner_id IS NULL"""
_POLICIES = {  # what a member may do, which rows they see, and what else a new row must meet
    "search_shelves": ("INSERT, UPDATE (removal)", _SHELF, "true"),
    "search_passages": ("INSERT", _SEEN, "true"),
    "search_places": ("INSERT, UPDATE (version), DELETE", _SEEN, _RIGHTLY_SHELVED),  # a row lock needs UPDATE
    "search_sessions": ("INSERT, UPDATE, DELETE", _SEEN, _OF_SESSION),
    "search_calls": ("INSERT, UPDATE", "EXISTS (SELECT FROM sessions s WHERE s.id = session_id)", "true"),
    "search_branches": ("INSERT, UPDATE (tips, commits)", _SEEN, _MINE),
    "search_models": ("INSERT, UPDATE (used_on), DELETE", _SEEN, "true"),
    "search_vectors": ("INSERT, UPDATE (dimensions, vector)", _SEEN, "true"),
    "transfers": ("INSERT, UPDATE", _MINE, "true"),
}


def upgrade() -> None:
    if op.get_bind().dialect.name != "postgresql":
        return
    for script in (_WORDS, _TABLES, *map(_NEAREST.format, _INDEXED_DIMENSIONS), _FINDING, _REMOVING, _TRANSFERS):
        op.execute(script)
    for table, (rights, seen, check) in _POLICIES.items():
        op.execute(f"ALTER TABLE {table} ENABLE ROW LEVEL SECURITY")
        op.execute(f"CREATE POLICY seen ON {table} USING ({seen}) WITH CHECK (({seen}) AND {check})")
        op.execute(f"GRANT SELECT, {rights} ON {table} TO longthread_member")
