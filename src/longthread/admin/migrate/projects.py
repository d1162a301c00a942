"""Matching the local projects with the server's."""

from typing import NamedTuple

from sqlalchemy import Connection, select

from longthread.admin.migrate.ledger import Entry, Ledger, Row
from longthread.store.database import Database
from longthread.store.project_identity import commit_marks
from longthread.store.projects import UNKNOWN, team_project
from longthread.store.schema import projects
from longthread.store.schema.memory import project_marks
from longthread.store.schema.team import lineages, memberships


class Match(NamedTuple):
    local: Row
    lineage: list[str]
    server_id: int | None  # None until it is made or joined
    granted: bool


def match_projects(local: Connection, server: Database, ledger: Ledger) -> list[Match]:
    """It changes nothing."""
    ours, matches = _marks(local), []
    with server.read() as connection:
        theirs = _marks(connection)
        team = {row.mark: row.project_id for row in connection.execute(select(lineages))}
        granted = set(connection.scalars(select(memberships.c.project_id).where(memberships.c.granted)))
    for row in map(dict, local.execute(select(projects).order_by(projects.c.id)).mappings()):
        marks = ours.get(row["id"], set())
        lineage = sorted(mark for mark in marks if mark.startswith(("commit:", "origin:")))
        candidates = [
            *([entry.server_id] if (entry := ledger.find(projects, row)) else []),
            *(team[mark] for mark in lineage if mark in team),
            *(project_id for project_id, others in theirs.items() if _is_same(marks or {row["key"]}, others)),
        ]
        server_id = next(iter(candidates), None)
        matches.append(Match(row, [UNKNOWN] if row["key"] == UNKNOWN else lineage, server_id, server_id in granted))
    return matches


def join_projects(server: Database, ledger: Ledger, matches: list[Match]) -> None:
    for row, lineage, server_id, _ in matches:
        with server.write("projects") as connection:
            entry = Entry(server_id or team_project(connection, lineage, row["name"]), "merged")
            ledger.record(connection, projects, [(row, entry)])


def marks_from_keys(local: Connection) -> list[Row]:
    """A project from before there were marks has its place as its key, which the server does not keep."""
    unmarked = select(projects).where(projects.c.id.not_in(select(project_marks.c.project_id)))
    return [{"mark": row.key, "project_id": row.id} for row in local.execute(unmarked) if row.key.startswith("path:")]


def _marks(connection: Connection) -> dict[int, set[str]]:
    marks: dict[int, set[str]] = {}
    for mark, project_id in connection.execute(select(project_marks).order_by(project_marks.c.project_id)):
        marks.setdefault(project_id, set()).add(mark)
    return marks


def _is_same(ours: set[str], theirs: set[str]) -> bool:
    """A path alone will not do for two repositories with different first commits."""
    shared = ours & theirs
    by_more_than_path = any(not mark.startswith("path:") for mark in shared)
    return by_more_than_path or bool(shared and not (commit_marks(ours) and commit_marks(theirs)))
