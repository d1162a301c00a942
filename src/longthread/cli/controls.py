"""view, fold, pin, unpin, pause and resume."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from longthread.cli.output import json_option, print_exactly, print_json, print_table
from longthread.errors import UserError

if TYPE_CHECKING:
    from longthread.engine.tools.controls import Pin
    from longthread.knowledge.history.branch import Branch

session_option = click.option(
    "--session", metavar="ID", help="Its id in longthread or in the agent. The default is this project's latest."
)

_PIN_SHOWN = 100  # characters


@click.command()
@session_option
@json_option
def view(session: str | None, as_json: bool) -> None:
    """Print what the model saw in the last request."""
    from longthread.knowledge.history.view import readable
    from longthread.store.views import last_view

    with _branch(session) as branch:
        stored = last_view(branch.database, branch.session.id)
    if not stored:
        raise UserError(f"Session {branch.session.id} has no view yet. Send a message first.")
    print_exactly([stored.json.decode(errors="replace"), "\n"] if as_json else readable(stored))


@click.command()
@session_option
def fold(session: str | None) -> None:
    """Fold at the next request, whether or not it pays."""
    from longthread.config.config import load_config
    from longthread.config.home import Home
    from longthread.engine.tools import controls

    if not load_config(Home.find().config_file).folds:
        raise UserError('Folding is not on. Compact in the agent, or set mode = "on" under [folding] in config.toml.')
    with _branch(session) as branch:
        controls.ask_for_fold(branch)
    click.echo(f"Session {branch.session.id} will fold at its next request.")


@click.command()
@click.argument("text", nargs=-1)
@click.option("--ref", metavar="REF", help="Pin this message, such as m42.")
@session_option
@json_option
def pin(text: tuple[str, ...], ref: str | None, session: str | None, as_json: bool) -> None:
    """Keep text in the view word for word, or list the pins."""
    from longthread.engine.tools import controls

    if text and ref is not None:
        raise click.UsageError("Give TEXT or --ref, not both.")
    with _branch(session) as branch:
        number = None
        if ref is not None:
            number = controls.pin_message(branch, ref)
        elif text:
            number = controls.pin_text(branch, " ".join(text))
        pins = controls.list_pins(branch)
    if as_json:
        print_json(pins)
    elif number:
        click.echo(
            f"Pinned in session {branch.session.id}, from the next message on. To undo: longthread unpin {number}"
        )
    elif pins:
        print_pins(pins)
    else:
        click.echo(f"Nothing is pinned in session {branch.session.id}.")


@click.command()
@click.argument("numbers", metavar="NUMBER...", type=int, nargs=-1, required=True)
@session_option
def unpin(numbers: tuple[int, ...], session: str | None) -> None:
    """Remove pins. `longthread pin` lists their numbers."""
    from longthread.engine.tools import controls

    with _branch(session) as branch:
        controls.unpin(branch, numbers)
    click.echo(f"Unpinned in session {branch.session.id}. The text leaves the view as folding goes on.")


@click.command()
@session_option
def pause(session: str | None) -> None:
    """Stop folding, except where the window demands it."""
    from longthread.engine.tools import controls

    with _branch(session) as branch:
        controls.pause(branch)
    click.echo(f"Session {branch.session.id} is paused: it folds only when the window is full or you ask.")


@click.command()
@session_option
def resume(session: str | None) -> None:
    """Fold again whenever it pays."""
    from longthread.engine.tools import controls

    with _branch(session) as branch:
        was_paused = controls.resume(branch)
    click.echo(f"Session {branch.session.id} {'folds again when it pays' if was_paused else 'was not paused'}.")


def print_pins(pins: Sequence["Pin"], indent: str = "") -> None:
    from longthread.core.text import one_line

    rows = [(f"Pin {pin.number}", (f"{pin.ref}: " if pin.ref else "") + one_line(pin.text, _PIN_SHOWN)) for pin in pins]
    print_table(rows, indent)


@contextmanager
def _branch(session: str | None) -> Iterator["Branch"]:
    from longthread.cli.workspace import open_workspace
    from longthread.knowledge.history.branch import Branch

    with open_workspace() as workspace:
        yield Branch.used_last(workspace.database, workspace.session(session))
