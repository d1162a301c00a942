"""note, and the commands under it."""

import click

from longthread.cli.output import json_option, local_time, print_json, print_table


@click.group()
def note() -> None:
    """Keep notes for later sessions."""


@note.command()
@click.argument("text")
@click.option("--when", "condition", default="", help="Bring it up only once this holds.")
def add(text: str, condition: str) -> None:
    """Leave a note."""
    from longthread.cli.workspace import open_workspace
    from longthread.knowledge.memory.notes import add_note

    with open_workspace() as workspace:
        click.echo(f"Saved note {add_note(workspace.database, workspace.checkout, text, condition).id}.")


@note.command("list")
@click.option("--closed", is_flag=True, help="List the closed ones instead, the last to be closed first.")
@json_option
def list_(closed: bool, as_json: bool) -> None:
    """List the project's open notes, oldest first."""
    from longthread.cli.workspace import open_workspace
    from longthread.knowledge.memory.notes import closed_notes, open_notes
    from longthread.knowledge.memory.report import note_line

    with open_workspace() as workspace:
        notes = (closed_notes if closed else open_notes)(workspace.database, workspace.checkout)
    if as_json:
        names = ("id", "text", "condition", "evidence", "created_at")
        print_json([{name: getattr(each, name) for name in names} | {"due": each.due} for each in notes])
    elif not notes:
        click.echo("No closed notes." if closed else "No open notes.")
    else:
        print_table([("ID", "LEFT", "NOTE"), *((n.id, local_time(n.created_at), note_line(n)) for n in notes)])


@note.command()
@click.argument("note_id", type=int, metavar="ID")
@click.argument("text", required=False)
@click.option("--when", "condition", help='A new condition, or "" for none.')
def edit(note_id: int, text: str | None, condition: str | None) -> None:
    """Change a note's text or condition."""
    from longthread.cli.workspace import open_workspace
    from longthread.knowledge.memory.notes import edit_note, open_note

    if text is None and condition is None:
        raise click.UsageError("Give the new TEXT, --when, or both.")
    with open_workspace() as workspace:
        old = open_note(workspace.database, workspace.checkout, note_id)
        text, condition = old.text if text is None else text, old.condition if condition is None else condition
        edit_note(workspace.database, old, text, condition)
    click.echo(f"Updated note {note_id}.")


@note.command()
@click.argument("ids", nargs=-1, type=int, required=True, metavar="ID...")
def close(ids: tuple[int, ...]) -> None:
    """Close notes that are dealt with."""
    from longthread.cli.workspace import open_workspace
    from longthread.knowledge.memory.notes import close_note

    with open_workspace() as workspace:
        for note_id in dict.fromkeys(ids):
            close_note(workspace.database, workspace.checkout, note_id)
            click.echo(f"Closed note {note_id}.")


@note.command()
@click.argument("ids", nargs=-1, type=int, required=True, metavar="ID...")
def reopen(ids: tuple[int, ...]) -> None:
    """Bring closed notes back."""
    from longthread.cli.workspace import open_workspace
    from longthread.knowledge.memory.notes import reopen_note

    with open_workspace() as workspace:
        for note_id in dict.fromkeys(ids):
            reopen_note(workspace.database, workspace.checkout, note_id)
            click.echo(f"Reopened note {note_id}.")
