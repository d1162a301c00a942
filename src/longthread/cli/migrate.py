"""`longthread migrate`"""

from typing import TYPE_CHECKING

import click

from longthread.cli.output import harmless
from longthread.errors import UserError

if TYPE_CHECKING:
    from collections.abc import Mapping

    from longthread.admin.migrate.transfer import Report, Transfer

_MOST_SHOWN = 20  # differences


@click.command()
@click.option("--yes", is_flag=True, help="Do not ask first.")
def migrate(yes: bool) -> None:
    """Copy the local store into the team's, and verify the copy.

    It covers every project, leaves the local store as it is, and goes on from where it stopped if it is run again.
    """
    from rich.console import Console
    from rich.progress import Progress
    from sqlalchemy.exc import DBAPIError

    from longthread.admin.migrate.snapshot import snapshot
    from longthread.admin.migrate.transfer import Transfer
    from longthread.config.home import Home
    from longthread.store.connect import open_store, store_url

    if not store_url(home := Home.find()):
        raise UserError("There is no store to migrate to. Set [store] url in config.toml, then `longthread team join`.")
    if home.daemon_is_alive():
        raise UserError("The daemon is running, and could add to either store meanwhile. Run `longthread stop` first.")
    console = Console(stderr=True)
    with open_store(home) as server:
        if server.is_admin:
            raise UserError("What is migrated belongs to one member. Give your token with `longthread team join`.")
        try:
            with server.exclusively("migrate"), snapshot(home.database) as local:
                if waiting := (transfer := Transfer(local, server)).waiting():
                    _announce(transfer, server.name)
                    if not yes:
                        click.confirm("Go on?", abort=True, err=True)
                with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
                    task = progress.add_task("Copying and verifying", total=sum(waiting.values()) + 1)
                    report = transfer.run(lambda done: progress.advance(task, done))
        except DBAPIError as fault:
            raise UserError(f"{server.explain(fault)} Run `longthread migrate` again to go on from here.") from None
    _conclude(report, str(home.database))


def _announce(transfer: "Transfer", server: str) -> None:
    click.echo(f"To copy to {server}: {_listed(transfer.waiting())}.")
    for name, count, granted in transfer.to_share():
        when = "at once" if granted else "once you are granted it"
        click.echo(harmless(f"In {name}, the project's members will see your shareable memories ({count:,}) {when}."))
    click.echo("Other members see none of your sessions, notes, profile or private memories.")


def _conclude(report: "Report", local: str) -> None:
    click.echo(f"Copied: {_listed(report.copied) or 'nothing new'}.")
    if report.known:
        click.echo(f"Memories that the server had already, and keeps as they are: {report.known:,}.")
    for difference in report.differences[:_MOST_SHOWN]:
        click.echo(harmless(difference), err=True)
    if report.differences:
        raise UserError(
            f"The server differs from the local store (differences: {len(report.differences):,}). "
            f"Nothing was overwritten. Keep {local}, unless you changed or deleted these on purpose."
        )
    click.echo(harmless(f"Read back and verified {report.compared:,} rows. {local} is unchanged, and no longer used."))


def _listed(counts: "Mapping[str, int]") -> str:
    return ", ".join(f"{noun} {count:,}" for noun, count in counts.items() if count)
