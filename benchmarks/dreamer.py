"""How much of the dreamer's work needs no model, over a repository's history. See docs/measurements.md."""

import argparse
import random
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from longthread.background.dreamer.dream import dream
from longthread.config.home import Home
from longthread.knowledge.code.working_tree import WorkingTree
from longthread.knowledge.memory.adding import add_memories
from longthread.knowledge.memory.anchors import renewed
from longthread.knowledge.memory.changes import USER, commit
from longthread.knowledge.memory.draft import Draft
from longthread.knowledge.memory.standing import active_memories
from longthread.store.connect import open_database
from longthread.store.database import Database
from longthread.store.memories import Cause
from longthread.store.projects import Checkout, register_checkout

_PER_SOURCE = 300


def git(folder: Path, *arguments: str) -> str:
    return subprocess.run(["git", *arguments], cwd=folder, check=True, capture_output=True).stdout.decode(
        errors="replace"
    )


def sentences(texts: Iterable[str]) -> list[str]:
    """A seeded sample of the whole sentences of 8 to 50 words, taken whether or not they name any code."""
    found = set()
    for text in texts:
        prose = re.sub(r"(?ms)^```.*?^```", "", text)
        prose = re.sub(r"(?m)^(?:[#|<>]|\.\.|    |\t).*$", "", prose)
        for paragraph in re.split(r"\n\s*\n|\n\s*(?:[-*]|\d+\.) ", prose):
            found.update(re.split(r"(?<=\.) (?=[A-Z`])", " ".join(paragraph.split())))
    whole = sorted(each for each in found if 8 <= len(each.split()) <= 50 and re.fullmatch(r"[A-Z`][^<\[]*\.", each))
    return random.Random(0).sample(whole, min(len(whole), _PER_SOURCE))


def learn(database: Database, checkout: Checkout) -> None:
    tree = WorkingTree(Path(checkout.path))
    sources = {
        "docs": (tree.read(path) or "" for path in sorted(tree.tracked) if path.endswith((".md", ".rst"))),
        "commit messages": git(tree.root, "log", "--format=%b%x00").split("\0"),
    }
    for name, texts in sources.items():
        if not (drafts := [Draft(text) for text in sentences(texts)]):
            continue
        added = add_memories(database, checkout, drafts, Cause(USER))  # by the finder that map-memories uses
        memories = [each.memory for each in added if each.outcome == "added"]
        quoting = [each for each in memories if "`" in each.text]
        for label, some in ((name, memories), ("  of those, with backticks", quoting)):
            mapped = sum(bool(each.anchors) for each in some)
            print(f"{label:28}{mapped:5} of {len(some):4} mapped with no model ({mapped / max(len(some), 1):.0%})")


def replay(home: Home, database: Database, checkout: Checkout, commits: list[str]) -> None:
    folder = Path(checkout.path)
    sent, by_file, seconds = [], [], []
    for each in commits:
        anchored = [memory for memory in active_memories(database, checkout) if memory.anchors]
        touched = set(git(folder, "diff", "--name-only", "--no-renames", "-z", "HEAD", each).split("\0"))
        git(folder, "reset", "--quiet", "--hard", each)
        start = time.perf_counter()
        result = dream(home, database, checkout, "verify")
        seconds.append(time.perf_counter() - start)
        total = max(len(anchored), 1)
        sent.append(result.left / total)
        by_file.append(sum(any(anchor.path in touched for anchor in memory.anchors) for memory in anchored) / total)
        # In place of a model's verdict, each memory that was sent is kept on whatever is left of its code.
        tree, memories = WorkingTree(folder), active_memories(database, checkout)
        with database.write() as connection:
            for memory in (memory for memory in memories if str(memory.id) in result.items):
                commit(connection, replace(memory, anchors=renewed(tree, memory.anchors, memory.text)), Cause(USER))
    for label, shares in (("sent by verify", sent), ("whose file the commit touched", by_file)):
        figures = f"mean {statistics.mean(shares):.1%}, median {statistics.median(shares):.1%}, most {max(shares):.1%}"
        print(f"Mapped memories {label}: {figures}; none after {shares.count(0)} of {len(shares)} commits")
    print(f"Choosing them took {statistics.median(seconds):.2f} s a commit (median)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository", nargs="?", default=".", type=Path, help="it is cloned, and not changed")
    parser.add_argument("--commits", type=int, help="how many to replay; by default half of them, up to 50")
    parser.add_argument("--until", default="HEAD", help="the last commit")
    options = parser.parse_args()
    try:
        history = git(options.repository, "rev-list", "--first-parent", "--reverse", options.until, "--").split()
    except (OSError, subprocess.CalledProcessError):
        parser.error(f"{options.repository} is not a git repository with a commit {options.until}")
    if (count := min(options.commits or min(len(history) // 2, 50), len(history) - 1)) < 1:
        parser.error("there must be at least one commit to learn from, and one to replay")
    first, *commits = history[-count - 1 :]
    print(f"Memories from {first[:8]}, then {count} commits up to {commits[-1][:8]}")
    with tempfile.TemporaryDirectory() as scratch:
        folder, home = Path(scratch) / "repository", Home.at(Path(scratch) / "home")
        git(Path(scratch), "clone", "--quiet", "--shared", "-n", str(options.repository.resolve()), str(folder))
        git(folder, "remote", "remove", "origin")
        git(folder, "checkout", "--quiet", "-B", "main", first)
        git(folder, "config", "init.defaultBranch", "main")  # whatever the user's own setting is
        with open_database(home.database) as database:
            checkout = register_checkout(database, folder)
            learn(database, checkout)
            replay(home, database, checkout, commits)


if __name__ == "__main__":
    main()
