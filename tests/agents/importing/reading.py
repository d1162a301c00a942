"""Writing a transcript, and reading it back."""

import json

from longthread.agents import readers as transcripts

WHEN = "2026-01-01T00:00:00.000Z"


def read(path):
    return transcripts.read(transcripts.sources_at(path)[-1])


def turns(path, kind=object):
    return [turn for _, turn in read(path).events if isinstance(turn, kind)]


def write(path, *entries):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps({"timestamp": WHEN, **entry}) + "\n" for entry in entries))
    return path
