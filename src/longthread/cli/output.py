"""Printing, shared by the commands."""

import json
import re
import sys
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from datetime import datetime

import click

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def print_json(value: object) -> None:
    click.echo(json.dumps(value, default=asdict))


def harmless(text: str) -> str:
    """Stored text with its control characters made visible, so that it cannot drive the terminal."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def print_exactly(pieces: Iterable[str]) -> None:
    """Exact when piped; harmless on a terminal."""
    terminal, last = sys.stdout.isatty(), ""
    for last in pieces:
        sys.stdout.buffer.write((harmless(last) if terminal else last).encode(errors="backslashreplace"))
    if terminal and not last.endswith("\n"):
        sys.stdout.buffer.write(b"\n")
    sys.stdout.flush()


def print_table(rows: Sequence[Sequence[object]], indent: str = "") -> None:
    cells = [[harmless(re.sub(r"[\t\n]", " ", str(cell))) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        click.echo(indent + "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def local_time(timestamp: float) -> str:
    return datetime.fromtimestamp(timestamp).strftime("%Y-%m-%d %H:%M")
