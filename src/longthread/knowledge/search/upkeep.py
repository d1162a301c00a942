"""Keeping an index up to date. Work goes in short transactions, so it can stop or be killed between any two."""

import time
from collections.abc import Iterator
from pathlib import Path

from longthread.config.config import SearchSettings, load_config
from longthread.config.home import Home
from longthread.config.project import project_layer
from longthread.git import find_root
from longthread.knowledge.search.commits import drop_commits, follow_commits
from longthread.knowledge.search.connect import vectors_of, with_index
from longthread.knowledge.search.index import Index
from longthread.knowledge.search.knowledge import follow_knowledge
from longthread.knowledge.search.model import load_model
from longthread.knowledge.search.sessions import follow_sessions
from longthread.knowledge.search.vectors import embed_waiting
from longthread.store.database import Database
from longthread.store.extents import checkout_paths, project_key
from longthread.store.projects import register_checkout


def catch_up(home: Home, database: Database, project_id: int, seconds: float) -> bool:
    """Whether work remains. Passages that wait for weights which are not on disk do not count."""
    deadline = time.monotonic() + seconds
    settings = load_config(home.config_file).search

    def steps(index: Index) -> Iterator[object]:
        yield from text_steps(index, database, project_id, settings)
        yield from vector_steps(index, settings)

    if not project_key(database, project_id):
        return False
    return with_index(home, database, project_id, lambda index: run_steps(steps(index), deadline))


def run_steps(steps: Iterator[object], deadline: float) -> bool:
    """Whether any are left. One step is always taken, so that any budget makes progress."""
    return any(taken and time.monotonic() >= deadline for taken, _ in enumerate(steps))


def text_steps(index: Index, database: Database, project_id: int, settings: SearchSettings) -> Iterator[None]:

    def belongs(root: Path) -> bool:
        """Another repository may have taken the folder since it was last used."""
        return register_checkout(database, root).project_id == project_id

    follow_knowledge(index, database, project_id)
    if not database.sees_code:  # a team's server, to which a member's paths mean nothing
        yield from follow_sessions(index, database, project_id)
        return
    roots = _roots(database, project_id)
    wanted = [project_layer(root).values.get(("search", "commits"), settings.commits) for root in roots]
    if not (with_commits := all(wanted or [settings.commits])):  # checkouts share one index, so any can say no
        drop_commits(index)
    yield from follow_sessions(index, database, project_id)
    if with_commits:
        yield from follow_commits(index, roots, belongs)


def vector_steps(index: Index, settings: SearchSettings) -> Iterator[int]:
    vectors = vectors_of(index, settings.model)
    if settings.model and vectors.count_waiting() and (model := load_model(settings.model)):
        yield from embed_waiting(vectors, model)


def _roots(database: Database, project_id: int) -> list[Path]:
    folders = (Path(path) for path in checkout_paths(database, project_id) if path)
    return sorted({root for folder in folders if folder.is_dir() and (root := find_root(folder))})
