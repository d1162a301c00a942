"""`longthread team` and `longthread worker`"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from longthread.cli.output import harmless, json_option, local_time, print_json, print_table
from longthread.errors import UserError

if TYPE_CHECKING:
    from longthread.config.home import Home
    from longthread.store.database import Database


@click.group()
def team() -> None:
    """Manage the users of a team's store, or join one.

    All but `join` need the URL of the database's owner as [store] url.
    """


@team.command()
@click.argument("user")
def add(user: str) -> None:
    """Print a new token for USER, who is added if need be."""
    from longthread.store.team import add_token

    with _as_admin() as database:
        click.echo(add_token(database, user))
    click.echo(f"It is shown only now. {user} enters it with `longthread team join`.", err=True)


@team.command()
@click.argument("user")
@click.option("--token", "token_id", type=click.IntRange(1, 2**31 - 1), help="Only the token with this number.")
def revoke(user: str, token_id: int | None) -> None:
    """Shut USER out at once. What they have stored stays."""
    from longthread.store.team import revoke_token, revoke_user

    with _as_admin() as database:
        if token_id:
            revoke_token(database, user, token_id)
        else:
            revoke_user(database, user)
    click.echo(f"Revoked token {token_id} of {user}." if token_id else f"Revoked {user}, with their tokens and grants.")


@team.command()
@click.argument("project")
@click.argument("users", nargs=-1, required=True)
def grant(project: str, users: tuple[str, ...]) -> None:
    """Let USERS share the memories of PROJECT.

    PROJECT is a remote's URL, the folder of a clone, or a number from `team list`.
    """
    from longthread.store import team

    with _as_admin() as database:
        chosen = team.grant(database, users, project)
    click.echo(harmless(f"Granted project {chosen.id} ({', '.join(chosen.marks)}) to {', '.join(users)}."))


@team.command()
@click.argument("project")
@click.argument("users", nargs=-1, required=True)
def withdraw(project: str, users: tuple[str, ...]) -> None:
    """Take PROJECT from USERS. Its common memories stay with the others."""
    from longthread.store import team

    with _as_admin() as database:
        chosen = team.withdraw(database, users, project)
    click.echo(harmless(f"Withdrew project {chosen.id} ({chosen.name}) from {', '.join(users)}."))


@team.command("list")
@json_option
def list_(as_json: bool) -> None:
    """List the users, their tokens and the projects. It also sets a new database up."""
    from longthread.store.team import list_members, list_team_projects

    with _as_admin() as database:
        members, projects = list_members(database), list_team_projects(database)
    if as_json:
        return print_json({"users": members, "projects": projects})
    if not members:
        return click.echo("The team has no users yet. Add one with `longthread team add USER`.")
    rows = [("USER", "PROJECTS", "TOKENS")]
    for member in members:
        tokens = ", ".join(f"{token.id} ({local_time(token.created_at)})" for token in member.tokens)
        rows.append((member.name, ", ".join(map(str, member.projects)), "revoked" if member.revoked else tokens))
    print_table(rows)
    if projects:
        click.echo()
        print_table([("PROJECT", "NAME", "KNOWN BY"), *((p.id, p.name, " ".join(p.marks)) for p in projects)])
    return None


@team.command()
def join() -> None:
    """Check your token and keep it in a private file. It is asked for, or read from standard input."""
    from longthread.config.home import Home, write_private
    from longthread.store.connect import open_database
    from longthread.store.team import own_user

    url = _team_url(home := Home.find())
    token = click.prompt("Token", hide_input=True, err=True) if sys.stdin.isatty() else _piped()
    if not (token := token.strip()):
        raise UserError("No token was given. The team's administrator makes one with `longthread team add USER`.")
    with open_database(url, token=token) as database:
        write_private(home.team_token_file, token)
        click.echo(f"Joined {database.name} as {own_user(database).name}.")
    if home.daemon_is_alive():
        click.echo("Run `longthread stop`, so that the daemon starts again with this store and token.")


@click.command()
def worker() -> None:
    """Do a team's background work until interrupted. A daemon on this machine starts its own worker."""
    import logging
    import math

    from longthread.background.worker.handlers import HANDLERS
    from longthread.background.worker.loop import work_until_idle
    from longthread.config.home import Home
    from longthread.store.connect import open_store

    _team_url(home := Home.find())
    logging.basicConfig(format="%(asctime)s %(levelname)s worker: %(message)s")
    with open_store(home) as database:
        click.echo(f"Working on the queue of {database.name}.", err=True)
        work_until_idle(home, database, HANDLERS, math.inf)


@contextmanager
def _as_admin() -> Iterator["Database"]:
    from sqlalchemy.exc import DBAPIError

    from longthread.config.home import Home
    from longthread.store.connect import open_database
    from longthread.store.errors import NeedsToken

    try:
        database = open_database(_team_url(Home.find()))
    except NeedsToken:
        raise UserError("That is for the team's administrator, whose [store] url names the database's owner.") from None
    with database:
        try:
            yield database
        except DBAPIError as fault:
            raise UserError(database.explain(fault)) from None


def _piped() -> str:
    from longthread.config.files import decode_text

    return decode_text(sys.stdin.buffer.read(), "replace")


def _team_url(home: "Home") -> str:
    from longthread.store.connect import store_url

    if not (url := store_url(home)):
        raise UserError(f"That needs a team's PostgreSQL. Set url under [store] in {home.config_file}.")
    return url
