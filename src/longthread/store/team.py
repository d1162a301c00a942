"""A team's users, their tokens and their projects. Only the owner of the tables can change them."""

import hashlib
import os
import re
import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, delete, func, select, update
from sqlalchemy.dialects.postgresql import insert

from longthread.errors import UserError
from longthread.store.database import Database
from longthread.store.packing import storable
from longthread.store.project_identity import identify, origin_mark
from longthread.store.project_marks import team_project
from longthread.store.projects import UNKNOWN
from longthread.store.schema import projects
from longthread.store.schema.team import lineages, memberships, owned_jobs, owned_memories, tokens, users

_NAME = re.compile(r"\w[\w.@+-]{0,63}")
_TOKEN_PREFIX = "ltt_"  # so that secret scanners can know one


class User(NamedTuple):
    id: int
    name: str


@dataclass(frozen=True)
class Token:
    id: int
    created_at: float


@dataclass(frozen=True)
class Member:
    name: str
    revoked: bool
    tokens: list[Token]
    projects: list[int]  # those that are granted


@dataclass(frozen=True)
class TeamProject:
    id: int
    name: str
    marks: list[str]


def user_of(database: Database, token: str) -> User | None:
    """The token's user, or None if it is unknown or revoked. It costs one index lookup."""
    query = select(users.c.id, users.c.name).join(tokens, tokens.c.user_id == users.c.id)
    with database.read() as connection:
        row = connection.execute(query.where(tokens.c.digest == _digest(token))).first()
    return User(*row) if row else None


def own_user(database: Database) -> User:
    """The member for whom the store was opened."""
    query = select(users.c.id, users.c.name).where(users.c.id == func.longthread_user())
    with database.read() as connection:
        return User(*connection.execute(query).one())


def is_exposed(database: Database) -> bool:
    """Whether the connection comes from another machine, with no TLS."""
    remote = "NOT inet_client_addr() <<= ANY ('{127.0.0.0/8, ::1}')"
    with database.read() as connection:
        driver: Any = connection.connection.driver_connection
        return bool(connection.exec_driver_sql(f"SELECT {remote}").scalar()) and not driver.pgconn.ssl_in_use


def add_token(database: Database, name: str) -> str:
    """Make a token for a user, who is added or reinstated if need be. Only its hash is stored."""
    if not _NAME.fullmatch(name):
        raise UserError("A user's name has up to 64 letters, digits and `_.@+-`, and starts with a letter or digit.")
    token = _TOKEN_PREFIX + secrets.token_hex(24)
    user = insert(users).values(name=name).on_conflict_do_update(index_elements=["name"], set_={"revoked_at": None})
    with database.write() as connection:
        user_id = connection.execute(user.returning(users.c.id)).scalar_one()
        connection.execute(insert(tokens).values(user_id=user_id, digest=_digest(token), created_at=time.time()))
    return token


def revoke_token(database: Database, name: str, token_id: int) -> None:
    with database.write() as connection:
        if not connection.execute(delete(tokens).filter_by(user_id=_user_id(connection, name), id=token_id)).rowcount:
            raise UserError(f"{name} has no token {token_id}. `longthread team list` shows their numbers.")


def revoke_user(database: Database, name: str) -> None:
    """Remove a user's tokens, grants and queued work. What they have stored stays."""
    with database.write() as connection:
        user_id = _user_id(connection, name)
        connection.execute(update(users).filter_by(id=user_id).values(revoked_at=time.time()))
        connection.execute(delete(tokens).filter_by(user_id=user_id))
        connection.execute(update(memberships).filter_by(user_id=user_id).values(granted=False))
        connection.execute(delete(owned_jobs).filter_by(owner_id=user_id))


def grant(database: Database, names: Sequence[str], project: str) -> TeamProject:
    """The shareable memories that these users already have in the project become common too, unless deleted."""
    with database.write() as connection:
        chosen = _project(connection, project)
        for user_id in [_user_id(connection, name) for name in names]:
            new = insert(memberships).values(user_id=user_id, project_id=chosen.id, granted=True)
            connection.execute(new.on_conflict_do_update("memberships_pkey", set_={"granted": True}))
            theirs = update(owned_memories).filter_by(owner_id=user_id, project_id=chosen.id, shareable=True)
            connection.execute(theirs.where(owned_memories.c.status != "deleted").values(common=True))
    return chosen


def withdraw(database: Database, names: Sequence[str], project: str) -> TeamProject:
    """Remove grants. Shared memories stay with the project, whoever wrote them."""
    with database.write() as connection:
        chosen = _project(connection, project)
        for name in dict.fromkeys(names):
            theirs = update(memberships).filter_by(user_id=_user_id(connection, name), project_id=chosen.id)
            if not connection.execute(theirs.filter_by(granted=True).values(granted=False)).rowcount:
                raise UserError(f"{name} has no grant of that project. `longthread team list` shows the grants.")
    return chosen


def list_members(database: Database) -> list[Member]:
    with database.read() as connection:
        rows = connection.execute(select(users).order_by(users.c.name))
        members = {row.id: Member(row.name, row.revoked_at is not None, [], []) for row in rows}
        for row in connection.execute(select(tokens).where(tokens.c.user_id.in_(members)).order_by(tokens.c.id)):
            members[row.user_id].tokens.append(Token(row.id, row.created_at))
        grants = select(memberships).where(memberships.c.granted, memberships.c.user_id.in_(members))
        for row in connection.execute(grants.order_by(memberships.c.project_id)):
            members[row.user_id].projects.append(row.project_id)
    return list(members.values())


def list_team_projects(database: Database) -> list[TeamProject]:
    """The projects that can be granted, because another machine can recognise them."""
    with database.read() as connection:
        return _projects(connection)


def _projects(connection: Connection, *which: ColumnElement[bool]) -> list[TeamProject]:
    query = select(projects.c.id, projects.c.name, func.array_agg(lineages.c.mark))
    query = query.join(lineages, lineages.c.project_id == projects.c.id).where(projects.c.key != UNKNOWN, *which)
    rows = connection.execute(query.group_by(projects.c.id).order_by(projects.c.id))
    return [TeamProject(project_id, name, sorted(marks)) for project_id, name, marks in rows]


def _project(connection: Connection, given: str) -> TeamProject:
    """Find a project by its number, a clone's folder or a remote's URL.

    It is made if no member has worked in it yet.
    """
    if re.fullmatch("[0-9]{1,9}", given):
        project_id = int(given)
    else:
        marks, name = _marks_and_name(given)
        project_id = team_project(connection, marks, name)
        rows = [{"mark": storable(mark), "project_id": project_id} for mark in marks]
        connection.execute(insert(lineages).values(rows).on_conflict_do_nothing())
    if not (found := _projects(connection, projects.c.id == project_id)):
        raise UserError(f"The team has no project {project_id}. `longthread team list` shows those that it has.")
    return found[0]


def _marks_and_name(given: str) -> tuple[Sequence[str], str]:
    if os.path.isdir(given):  # noqa: PTH112 (it never raises)
        if not (identity := identify(Path(given).resolve())).lineage:
            raise UserError(f"{given} has neither a commit nor an origin, so no other machine could know it.")
        return identity.lineage, identity.name
    if not (mark := origin_mark(given)):
        raise UserError("Give the project as a remote's URL, a clone's folder or a number from `longthread team list`.")
    return [mark], mark.rpartition("/")[2]


def _user_id(connection: Connection, name: str) -> int:
    user_id: int | None = connection.scalar(select(users.c.id).filter_by(name=storable(name), revoked_at=None))
    if user_id is None:
        raise UserError(f"The team has no user {name[:64]!r}. `longthread team list` shows who it has.")
    return user_id


def _digest(token: str) -> bytes:
    return hashlib.sha256(token.encode(errors="replace")).digest()
