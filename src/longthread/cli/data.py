"""backup, restore and prune."""

import time
from pathlib import Path

import click

from longthread.cli.output import harmless, local_time, print_table
from longthread.errors import UserError


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
def backup(file: Path) -> None:
    """Copy the store to a new FILE, and check the copy. The daemon may be running."""
    from longthread.admin.backup import back_up
    from longthread.config.home import Home

    click.echo(harmless(f"Backed up {back_up(Home.find(), file)} to {file}."))


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
def restore(file: Path) -> None:
    """Replace the store with the backup in FILE.

    The backup is checked first, and the replaced store is kept. Stop the daemon before you run this.
    """
    from longthread.admin import backup
    from longthread.config.home import Home

    contents, kept = backup.restore(Home.find(), file)
    click.echo(f"Restored {contents}. The search index will be built again.")
    if kept:
        click.echo(harmless(f"The replaced store is kept as {kept}. To undo this, restore that file."))


@click.command()
@click.option("--dry-run", is_flag=True, help="List the sessions that would go, and delete nothing.")
def prune(dry_run: bool) -> None:
    """Delete the sessions that are past the limits in [retention], in every project.

    Memories and notes stay. The worker does this too, but only this command shrinks the store's file.
    """
    from longthread.background.retention import delete_expired, find_expired
    from longthread.cli.workspace import open_workspace
    from longthread.config.config import load_config
    from longthread.knowledge.history.status import counted
    from longthread.store.purge import scrub

    with open_workspace() as workspace:
        config_file, database = workspace.home.config_file, workspace.database
        if not (settings := load_config(config_file).retention).is_on:
            raise UserError(f"Retention is off. Set max_age_days or max_store_mib under [retention] in {config_file}.")
        expired = find_expired(database, settings, time.time())
        if not dry_run:
            expired = delete_expired(database, expired)
        print_table(
            [(each.session.id, local_time(each.session.updated_at), each.cause, each.session.title) for each in expired]
        )
        amount = f"{counted(len(expired), 'session')}, about {sum(each.bytes for each in expired) / 2**20:,.1f} MiB"
        verb = "Would delete" if dry_run else "Deleted"
        click.echo(f"{verb} {amount}." if expired else "No idle session is past the limits.")
        if not (dry_run or scrub(database)):
            click.echo("The store is busy or its disk is full, so its file has not shrunk. Try again later.")
