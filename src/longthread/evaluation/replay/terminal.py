"""A comparison, and the wait for one, in the terminal."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn
from rich.table import Column, Table

from longthread.evaluation.replay.comparison import OURS, OWN, Comparison

OnProgress = Callable[[int, int], None]  # requests done, and in all


@contextmanager
def progress_bar(label: str) -> Iterator[OnProgress]:
    console = Console(stderr=True)
    columns = (label, BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def show(comparison: Comparison) -> None:
    console = Console(markup=False, emoji=False, highlight=False)
    table = Table("", Column(OWN, justify="right"), Column(OURS, justify="right"), box=box.SIMPLE_HEAD)
    for row in comparison.rows():
        table.add_row(*row)
    console.print(table)
    console.print(comparison.headline(), style="bold", end="\n\n")
    for note in comparison.notes():
        console.print(note, style="dim")
