"""blocks and rebuild."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from longthread.cli.controls import session_option
from longthread.cli.output import harmless, json_option, print_json, print_table
from longthread.errors import UserError

if TYPE_CHECKING:
    from longthread.config.home import Home
    from longthread.knowledge.history.branch import Branch

_TEXT_SHOWN = 70  # characters


@click.command()
@click.argument("block", required=False)
@click.option("--edit", is_flag=True, help="Rewrite BLOCK's summary, in your editor or from standard input.")
@session_option
@json_option
def blocks(block: str | None, edit: bool, session: str | None, as_json: bool) -> None:
    """List a session's blocks, or show or edit one."""
    from longthread.background.historian.editing import list_blocks, show_block
    from longthread.core.text import one_line

    if edit and (as_json or not block):
        raise click.UsageError("--edit takes a block, such as b3, and no --json.")
    with _opened(session) as (_, branch):
        if edit and block:
            _edit(branch, block)
            return
        shown = [show_block(branch, block)] if block else list_blocks(branch)
    if as_json:
        print_json(shown[0] if block else shown)
        return
    rows = [
        (
            each.id or "-",
            each.messages,
            f"tier {each.tier}" if each.tier else "",
            each.author + " (waiting)" * each.waiting,
        )
        for each in shown
    ]
    if block:
        print_table([(*rows[0], " ".join(shown[0].children))])
        click.echo(harmless(shown[0].text))
    elif shown:
        print_table([(*row, one_line(each.text, _TEXT_SHOWN)) for row, each in zip(rows, shown, strict=True)])
    else:
        click.echo(f"Nothing in session {branch.session.id} has been folded yet.")


@click.command()
@session_option
def rebuild(session: str | None) -> None:
    """Have the background model write a session's summaries anew.

    The old ones stand until all are done, and an interrupted rebuild goes on where it stopped. Your own summaries and
    the agent's are kept.
    """
    from longthread.background.historian import rebuild as rebuilding

    with _opened(session) as (home, branch):
        done = rebuilding.rebuild(home, branch, lambda line: click.echo(harmless(line), err=True))
    kept = f" Spans that kept failing, and keep what they had: {done.given_up:,}." if done.given_up else ""
    click.echo(f"New summaries in session {branch.session.id}: {done.summaries:,}. The next fold takes them up.{kept}")


def _edit(branch: "Branch", block: str) -> None:
    from longthread.background.historian.editing import edit_block, show_block
    from longthread.config.files import decode_text

    before = show_block(branch, block)
    if sys.stdin.isatty():
        text = click.edit(before.text.encode(errors="replace").decode())
    else:
        try:
            text = decode_text(sys.stdin.buffer.read())
        except UnicodeDecodeError:
            raise UserError("Standard input is not UTF-8. Convert it and try again.") from None
    if text is None or text.strip() == before.text:
        click.echo("Nothing was changed.")
        return
    edit_block(branch, block, text)
    click.echo(f"Saved. Your summary stands for {before.messages} from the next fold; `longthread fold` asks for one.")


@contextmanager
def _opened(session: str | None) -> Iterator[tuple["Home", "Branch"]]:
    from longthread.cli.workspace import open_workspace
    from longthread.knowledge.history.branch import Branch

    with open_workspace() as workspace:
        yield workspace.home, Branch.used_last(workspace.database, workspace.session(session))
