"""Whether doubt falls on the memories that became false, over real history. See docs/measurements.md."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import tomllib
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple


class Verdict(NamedTuple):
    text: str
    is_false: bool
    at_start: str
    at_end: str

    @property
    def is_flagged(self) -> bool:
        return self.at_end == "doubtful"


def half_of(text: str) -> str:
    return "held back" if zlib.crc32(text.encode()) % 2 else "tuning"


def run(folder: Path, *command: str | Path, stdin: str = "") -> str:
    environment = os.environ | {"LONGTHREAD_HOME": str(folder.parent / "home")}
    done = subprocess.run(command, cwd=folder, env=environment, input=stdin, text=True, capture_output=True)
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed: {done.stderr}")
    return done.stdout


def labels_for(clone: Path) -> dict[str, Any]:
    for file in sorted(Path(__file__).parent.glob("*.toml")):
        labels = tomllib.loads(file.read_text(encoding="utf-8"))
        if not subprocess.run(["git", "cat-file", "-e", labels["end"]], cwd=clone, capture_output=True).returncode:
            return labels
    sys.exit(
        f"{clone} has none of the labelled commits. Give a full clone of a repository that a .toml file here names."
    )


def measure(clone: Path, writer: Path, reader: Path) -> Iterator[Verdict]:
    """Adds the memories at the start commit and lists them at the end, in a throw-away copy of the clone."""
    labels = labels_for(clone)
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch) / "project"
        run(Path(scratch), "git", "clone", "--shared", "--no-checkout", clone, copy)
        run(copy, "git", "checkout", labels["start"])
        run(copy, writer, "memory", "add", "--stdin", stdin="\n".join(labels["memories"]))
        states = []
        for commit in (labels["start"], labels["end"]):
            run(copy, "git", "checkout", commit)
            listed = json.loads(run(copy, reader, "memory", "list", "--json"))
            states.append({memory["text"]: memory["state"] for memory in listed})
        commits = run(copy, "git", "rev-list", "--count", f"{labels['start']}..{labels['end']}").strip()
    print(f"{labels['repository']}: {len(labels['memories'])} memories, {commits} commits")
    for text, why_false in labels["memories"].items():
        yield Verdict(text, bool(why_false), states[0][text], states[1][text])


def summary(verdicts: Sequence[Verdict]) -> str:
    flagged, false = sum(each.is_flagged for each in verdicts), sum(each.is_false for each in verdicts)
    caught = sum(each.is_flagged and each.is_false for each in verdicts)
    return (
        f"{len(verdicts)} memories; {caught} of {flagged} flagged are false ({caught / max(flagged, 1):.0%}); "
        f"{caught} of {false} false are flagged ({caught / max(false, 1):.0%}); "
        f"{sum(each.at_end == 'unmapped' for each in verdicts)} unchecked; "
        f"{sum(each.at_start == 'doubtful' for each in verdicts)} flagged at the start"
    )


def main() -> None:
    ours = Path(sys.executable).with_name("longthread")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", nargs="+", type=Path)
    parser.add_argument("--program", type=Path, default=ours, help="another longthread to measure")
    parser.add_argument("--added-by", type=Path, help="the longthread that adds the memories, to measure an upgrade")
    parser.add_argument("--tuning", action="store_true", help="list the errors on the tuning half, and hide the other")
    options = parser.parse_args()
    programs = (options.added_by or options.program).absolute(), options.program.absolute()
    verdicts = [verdict for clone in options.clones for verdict in measure(clone.resolve(), *programs)]
    for half in ["tuning"] if options.tuning else ["tuning", "held back"]:
        some = [each for each in verdicts if half_of(each.text) == half]
        print(f"{half}: {summary(some)}")
        for each in some if options.tuning else ():
            if each.is_flagged != each.is_false:
                print(f"  {'false' if each.is_false else 'true'}, but {each.at_end}: {each.text}")


if __name__ == "__main__":
    main()
