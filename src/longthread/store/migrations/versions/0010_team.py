"""Users, owners and the policies that keep them apart. A SQLite store has one user, and does not change."""

from alembic import op

revision = "0010"
down_revision = "0009"

_TEAM = """
CREATE TABLE users (
    id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text NOT NULL UNIQUE,
    revoked_at double precision
);
CREATE TABLE tokens (
    id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    user_id integer NOT NULL REFERENCES users ON DELETE CASCADE,
    digest bytea NOT NULL UNIQUE,
    created_at double precision NOT NULL
);
CREATE TABLE memberships (
    user_id integer REFERENCES users ON DELETE CASCADE,
    project_id integer REFERENCES projects ON DELETE CASCADE,
    granted boolean NOT NULL DEFAULT false,
    PRIMARY KEY (user_id, project_id)
);
CREATE TABLE lineages (
    mark text PRIMARY KEY,
    project_id integer NOT NULL REFERENCES projects ON DELETE CASCADE
);
CREATE TABLE change_reasons (
    change_id integer PRIMARY KEY REFERENCES memory_changes ON DELETE CASCADE,
    reason text NOT NULL
);
ALTER TABLE memories ADD common boolean NOT NULL DEFAULT false;
ALTER TABLE memory_changes ADD common boolean NOT NULL DEFAULT false;
ALTER TABLE messages ALTER id TYPE bigint;
ALTER TABLE requests ALTER id TYPE bigint;
ALTER SEQUENCE messages_id_seq AS bigint;
ALTER SEQUENCE requests_id_seq AS bigint;
"""

# Without pg_temp at the end of the path, a member's temporary table could stand in for one of ours.
_FUNCTIONS = """
CREATE FUNCTION longthread_user() RETURNS integer
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, public, pg_temp AS $$
DECLARE
    token text := current_setting('longthread.token', true);
    who integer;
BEGIN
    IF token <> '' THEN
        SELECT user_id INTO who FROM tokens WHERE digest = sha256(convert_to(token, 'UTF8'));
    ELSIF pg_has_role(session_user, current_user, 'USAGE') THEN
        IF current_setting('role') = 'none' THEN
            RETURN NULL;
        END IF;
        SELECT id INTO who FROM users
        WHERE id = nullif(current_setting('longthread.user_id', true), '')::integer AND revoked_at IS NULL;
    END IF;
    IF who IS NULL THEN
        RAISE invalid_authorization_specification USING MESSAGE = 'the team token is unknown or was revoked';
    END IF;
    RETURN who;
END $$;

CREATE FUNCTION longthread_project(marks text[], title text, known integer) RETURNS integer
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, public, pg_temp AS $$
DECLARE
    who integer := longthread_user();
    project integer := known;
BEGIN
    LOCK lineages IN SHARE ROW EXCLUSIVE MODE;
    IF known IS NOT NULL THEN
        -- Only while a project is one user's own may that user say which repository it is.
        IF (SELECT bool_and(user_id = who AND NOT granted) FROM memberships WHERE project_id = known) IS NOT TRUE THEN
            RETURN known;
        END IF;
    ELSE
        SELECT l.project_id INTO project
        FROM lineages l LEFT JOIN memberships m ON m.project_id = l.project_id AND m.user_id = who
        WHERE l.mark = ANY (marks) ORDER BY m.granted IS TRUE DESC, array_position(marks, l.mark) LIMIT 1;
        IF project IS NOT NULL THEN
            marks := '{}';
        ELSE
            INSERT INTO projects (key, name)
            VALUES (CASE marks WHEN '{unknown}' THEN 'unknown' ELSE left(md5(gen_random_uuid()::text), 16) END, title)
            RETURNING id INTO project;
        END IF;
    END IF;
    INSERT INTO lineages SELECT mark, project FROM unnest(marks) mark
    WHERE mark <> 'unknown' OR (known IS NULL AND marks = '{unknown}') ON CONFLICT DO NOTHING;
    INSERT INTO memberships SELECT who, project WHERE who IS NOT NULL ON CONFLICT DO NOTHING;
    RETURN project;
END $$;

CREATE FUNCTION longthread_share() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, public, pg_temp AS $$
BEGIN
    IF NEW.owner_id <> coalesce(OLD.owner_id, longthread_user()) THEN
        RAISE insufficient_privilege USING MESSAGE = 'a memory keeps its owner';
    END IF;
    NEW.common := NEW.shareable AND EXISTS (SELECT FROM memberships WHERE project_id = NEW.project_id AND granted);
    RETURN NEW;
END $$;
CREATE TRIGGER share BEFORE INSERT OR UPDATE ON memories
FOR EACH ROW WHEN (row_security_active('memories'::regclass)) EXECUTE FUNCTION longthread_share();

CREATE FUNCTION longthread_erase() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, public, pg_temp AS $$
BEGIN
    DELETE FROM memory_changes WHERE memory_id = NEW.id;
    RETURN NULL;
END $$;
CREATE TRIGGER erase AFTER UPDATE ON memories
FOR EACH ROW WHEN (NEW.text = '') EXECUTE FUNCTION longthread_erase();
-- Or a member could hang it on a temporary table.
REVOKE EXECUTE ON FUNCTION longthread_erase FROM PUBLIC;
"""

_INDEXES = """
CREATE INDEX sessions_by_use ON sessions (owner_id, project_id, updated_at);
CREATE INDEX sessions_by_hint ON sessions (owner_id, hint);
CREATE INDEX requests_by_owner ON requests (owner_id, id);
CREATE INDEX problems_by_owner ON problems (owner_id, id);
CREATE INDEX problems_by_session ON problems (session_id);
CREATE INDEX runs_by_owner ON runs (owner_id, id);
CREATE INDEX notes_by_owner ON notes (owner_id, project_id);
CREATE INDEX notes_by_session ON notes (session_id);
CREATE INDEX observations_by_owner ON observations (owner_id, id);
CREATE INDEX memories_by_owner ON memories (owner_id, project_id);
CREATE INDEX jobs_by_time ON jobs (kind, due_at);
CREATE INDEX memberships_by_project ON memberships (project_id);
"""

_ME = "(SELECT longthread_user())"  # as a subquery, it is worked out once for a statement
_MINE = f"owner_id = {_ME}"
_GRANTED = "project_id IN (SELECT project_id FROM memberships WHERE granted)"
# Foreign keys are checked with no regard to policies, so a row must also be shown to hang on one that its writer sees.
_IN_PROJECT = "(project_id IS NULL OR project_id IN (SELECT project_id FROM memberships))"
_IN_SESSION = "(session_id IS NULL OR EXISTS (SELECT FROM sessions s WHERE s.id = session_id))"
_OF_MEMORY = "EXISTS (SELECT FROM memories m WHERE m.id = memory_id)"
_OF_CHANGE = f"EXISTS (SELECT FROM memory_changes c WHERE c.id = change_id AND c.{_MINE})"

_OF_SESSIONS = (
    *("messages", "folds", "blocks", "wishes", "summaries", "views", "requests", "problems", "tallies", "file_reads"),
    *("imports", "observations", "memory_proposals", "failed_spans", "summary_drafts"),
)
_PRIVATE = {  # what else a new row must meet
    **dict.fromkeys(_OF_SESSIONS, _IN_SESSION),
    **dict.fromkeys(("sessions", "checkouts", "project_marks"), _IN_PROJECT),
    **dict.fromkeys(("dream_tasks", "dream_marks", "dream_changes"), _IN_PROJECT),
    **dict.fromkeys(("notes", "runs"), f"{_IN_PROJECT} AND {_IN_SESSION}"),
    **dict.fromkeys(("limits", "upstreams", "jobs", "forgotten", "daily_spend"), "true"),
    "memory_changes": _OF_MEMORY,
    "change_reasons": _OF_CHANGE,
}
_KEYS_FOR_EACH_OWNER = {
    "checkouts": "id",
    "project_marks": "mark",
    "dream_tasks": "project_id, task",
    "dream_marks": "project_id, task, key",
    "limits": "provider, model",
    "upstreams": "name",
    "jobs": "kind, subject",
    "forgotten": "hint",
    "daily_spend": "day",
}
_READ_ONLY = {
    "users": f"id = {_ME}",
    "memberships": f"user_id = {_ME}",
    "projects": "id IN (SELECT project_id FROM memberships)",
    "lineages": _GRANTED,
}


def upgrade() -> None:
    if op.get_bind().dialect.name != "postgresql":
        return
    op.execute(_TEAM)
    op.execute(_FUNCTIONS)
    for table in (*_PRIVATE, "memories"):
        op.execute(f"ALTER TABLE {table} ADD owner_id integer NOT NULL DEFAULT longthread_user()")
        op.execute(f"GRANT SELECT, INSERT, UPDATE, DELETE ON {table} TO longthread_member")
    op.execute("ALTER TABLE problems ALTER owner_id DROP NOT NULL")  # the server has problems of its own
    for table, key in _KEYS_FOR_EACH_OWNER.items():
        op.execute(f"ALTER TABLE {table} DROP CONSTRAINT {table}_pkey, ADD PRIMARY KEY (owner_id, {key})")
    op.execute(_INDEXES)
    _add_policies()
    op.execute("GRANT SELECT ON alembic_version TO longthread_member")
    op.execute("GRANT USAGE ON ALL SEQUENCES IN SCHEMA public TO longthread_member")


def _add_policies() -> None:
    for table in (*_PRIVATE, *_READ_ONLY, "memories", "tokens"):
        op.execute(f"ALTER TABLE {table} ENABLE ROW LEVEL SECURITY")
    for table, check in _PRIVATE.items():
        op.execute(f"CREATE POLICY own ON {table} USING ({_MINE}) WITH CHECK ({_MINE} AND {check})")
    for table, seen in _READ_ONLY.items():
        op.execute(f"CREATE POLICY own ON {table} FOR SELECT USING ({seen})")
        op.execute(f"GRANT SELECT ON {table} TO longthread_member")
    private = f"NOT common AND {_MINE}"
    op.execute(f"CREATE POLICY own ON memories USING ({private}) WITH CHECK ({private} AND {_IN_PROJECT})")
    op.execute(f"CREATE POLICY common ON memories USING (common AND {_GRANTED})")
    op.execute(f"CREATE POLICY delete_own ON memories AS RESTRICTIVE FOR DELETE USING ({_MINE})")
    op.execute(f"CREATE POLICY common ON memory_changes FOR SELECT USING (common AND {_OF_MEMORY})")
