"""Matching the local projects with the server's."""

from typing import NamedTuple

from sqlalchemy import Connection, select

from longthread.admin.migrate.ledger import Entry, Ledger, Row
from longthread.store.database import Database
from longthread.store.project_identity import commits_in, of_kind
from longthread.store.project_marks import team_project
from longthread.store.projects import UNKNOWN
from longthread.store.schema import projects
from longthread.store.schema.memory import project_marks
from longthread.store.schema.team import lineages, memberships


class Match(NamedTuple):
    local: Row
    lineage: list[str]
    server_id: int | None  # None until it is made or joined
    granted: bool


def match_projects(local: Connection, server: Database, ledger: Ledger) -> list[Match]:
    """Find each local project's counterpart on the server. It changes nothing."""
    ours, matches = _marks(local), list[Match]()
    with server.read() as connection:
        theirs = _marks(connection)
        team = {row.mark: row.project_id for row in connection.execute(select(lineages))}
        granted = set(connection.scalars(select(memberships.c.project_id).where(memberships.c.granted)))
    for row in map(dict, local.execute(select(projects).order_by(projects.c.id)).mappings()):
        marks = ours.get(row["id"], set())
        origins = of_kind("origin", marks) - {mark.removeprefix("joined:") for mark in of_kind("joined", marks)}
        lineage = sorted(origins or {f"commit:{commit}" for commit in commits_in(marks)})
        if any(set(lineage) & set(earlier.lineage) for earlier in matches):  # two projects here stay two
            lineage = []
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
    """Origins decide. Without them, a path alone will not do for two repositories with different first commits."""
    if of_kind("origin", ours) and of_kind("origin", theirs):
        return bool(of_kind("origin", ours & theirs))
    commits = commits_in(ours), commits_in(theirs)
    shared = (ours & theirs) - of_kind("commit", ours)
    by_more_than_path = bool(shared - of_kind("path", shared))
    return by_more_than_path or bool(shared and (commits[0] & commits[1] or not all(commits)))
