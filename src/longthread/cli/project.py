"""project, and the commands under it."""

from typing import TYPE_CHECKING

import click

from longthread.cli.output import harmless, json_option, print_json, print_table

if TYPE_CHECKING:
    from longthread.store.regrouping import Moved


@click.group()
def project() -> None:
    """Say which folders share their sessions and memories.

    Clones and worktrees with one origin are one project by themselves.
    """


@project.command("list")
@json_option
def list_(as_json: bool) -> None:
    """List the projects. A star marks that of the current directory."""
    from longthread.admin.projects import list_projects
    from longthread.cli.workspace import open_workspace

    with open_workspace() as workspace:
        current = workspace.checkout.project_id
        found = list_projects(workspace.database)
    if as_json:
        return print_json([each._asdict() | {"current": each.id == current} for each in found])
    rows = [
        (
            *("*" * (each.id == current), each.id, each.name, f"{each.sessions:,}", f"{each.memories:,}"),
            ", ".join(each.origins + each.folders[:1]),
        )
        for each in found
    ]
    return print_table([("", "ID", "NAME", "SESSIONS", "MEMORIES", "WHERE"), *rows])


@project.command()
@click.argument("name")
def name(name: str) -> None:
    """Name this project. The name is a label, and joins nothing."""
    from longthread.admin.projects import name_project
    from longthread.cli.workspace import open_workspace

    with open_workspace() as workspace:
        name_project(workspace.database, workspace.checkout.project_id, name)
    click.echo(harmless(f"This project is now called {name.strip()}."))


@project.command()
def split() -> None:
    """Make this repository, with its worktrees, a project of its own.

    It takes its sessions and what was learned in them. Both projects get the memories whose source is not known.
    """
    from longthread.admin.projects import split_project
    from longthread.cli.workspace import open_workspace

    with open_workspace() as workspace:
        moved = split_project(workspace.database, workspace.checkout)
    click.echo(f"This is now a project of its own. {_counted(moved)}")
    if moved.copied:
        click.echo(
            f"Memories that both projects have: {moved.copied:,}. Look through `longthread memory list` in each."
        )


@project.command()
@click.argument("other")
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
def join(other: str, yes: bool) -> None:
    """Move this project into another: its number, its name or one of its folders."""
    from longthread.admin.projects import find_project, join_project
    from longthread.cli.workspace import open_workspace

    with open_workspace() as workspace:
        current, target = workspace.checkout.project_id, find_project(workspace.database, other)
        if not (yes or current == target.id):
            question = f"Share all sessions and memories of this project with {target.name} ({target.id}), and theirs?"
            click.confirm(harmless(question), abort=True, err=True)
        moved = join_project(workspace.home, workspace.database, current, target.id)
    click.echo(harmless(f"This is now part of {target.name}. {_counted(moved)}"))


def _counted(moved: "Moved") -> str:
    return f"Sessions moved: {moved.sessions:,}. Memories moved: {moved.memories:,}."
