"""Repositories from one template, and splitting and joining projects."""

import json
import shutil
import time

import pytest
from sqlalchemy import delete, select, update

from longthread.admin.projects import list_projects
from longthread.knowledge.memory.adding import add_memories
from longthread.knowledge.memory.draft import Draft
from longthread.store import project_marks
from longthread.store.memories import Cause, Source, list_memories
from longthread.store.project_identity import identify
from longthread.store.projects import register_checkout, separate_mixed_projects
from longthread.store.schema import checkouts, sessions
from longthread.store.schema.memory import memories
from longthread.store.schema.memory import project_marks as marks
from longthread.store.sessions import Session, create_session, list_sessions


@pytest.fixture
def clone(repo, new_repo, tmp_path):
    def make(name, origin=None):
        repo.git("clone", repo.path, tmp_path / name)
        made = new_repo(tmp_path / name)
        if origin:
            made.git("remote", "set-url", "origin", f"git@example.invalid:{origin}/site.git")
        return made

    return make


class Store:
    def __init__(self, database):
        self.database = database

    def project(self, repo):
        return register_checkout(self.database, repo.path).project_id

    def work(self, repo):
        """A session named after the folder, and a memory that was learned in it."""
        checkout, name = register_checkout(self.database, repo.path), repo.path.name
        session = Session(name, checkout.project_id, checkout.path, name, 1, "", name, None, time.time(), time.time())
        create_session(self.database, session)
        self.add(repo, f"Learned in {name}.", sources=(Source(name, 1),))

    def add(self, repo, text, **fields):
        add_memories(self.database, register_checkout(self.database, repo.path), [Draft(text, **fields)], Cause("user"))

    def sessions(self, repo):
        return {each.id for each in list_sessions(self.database, self.project(repo))}

    def memories(self, repo, status="active"):
        return {each.text for each in list_memories(self.database, self.project(repo), [status])}

    def mix(self, first, *others):
        """As the first release left them: one project, marked with their shared commit and every origin."""
        kept = self.project(first)
        found = [identify(each.path) for each in (first, *others)]
        old = {f"commit:{found[0].commits[0]}", *(mark for each in found for mark in (*each.places, each.origin))}
        with self.database.write() as connection:
            for table in checkouts, sessions, memories:
                connection.execute(update(table).values(project_id=kept))
            for project_id in set(connection.scalars(select(marks.c.project_id))):
                project_marks.remove_marks(connection, project_id, old)
            connection.execute(delete(marks))
            project_marks.put_marks(connection, kept, old)
            if self.database.is_team:
                project_marks.team_project(connection, [each.origin for each in found], "", kept)


@pytest.fixture
def store(database):
    return Store(database)


def test_only_an_origin_joins_repositories_from_one_template(repo, clone, store, new_repo, tmp_path):
    apart = [repo, clone("acme", "acme"), clone("globex", "globex"), clone("a"), clone("b")]
    for each in apart[3:]:
        each.git("remote", "rename", "origin", "upstream")
    apart.append(new_repo(shutil.copytree(repo.path, tmp_path / "copy")))
    assert len({store.project(each) for each in apart}) == len(apart)
    assert store.project(clone("again", "acme")) == store.project(apart[1])
    repo.git("clone", apart[2].path, tmp_path / "local")
    assert store.project(new_repo(tmp_path / "local")) == store.project(apart[2])


def test_another_clients_clone_in_the_same_folder_gets_nothing(clone, store):
    store.work(site := clone("site", "acme"))
    shutil.rmtree(site.path)
    site = clone("site", "globex")
    assert not store.memories(site) | store.sessions(site)
    assert store.sessions(clone("again", "acme")) == {"site"}


def test_a_project_follows_its_repository_to_a_new_origin(repo, clone, store):
    store.work(site := clone("site"))
    for origin in "template", "acme":
        site.git("remote", "set-url", "origin", f"https://example.invalid/{origin}/site")
        assert (store.sessions(site), store.memories(site)) == ({"site"}, {"Learned in site."})
    assert not store.memories(repo) | store.memories(clone("next", "template"))


def test_clones_meet_again_when_both_have_the_new_origin(clone, store):
    both = [clone("one", "old"), clone("two", "old")]
    for each in both:
        store.work(each)
    store.add(both[0], "By hand.", shareable=False)
    for each in both:
        each.git("remote", "set-url", "origin", "https://example.invalid/new/site")
        assert each.path.name in store.sessions(each)
    assert store.sessions(both[0]) == {"one", "two"}
    assert store.memories(both[0]) == {"Learned in one.", "Learned in two.", "By hand."}


@pytest.mark.parametrize("first", ["acme", "globex", "the daemon"])
def test_an_older_store_comes_apart_and_loses_nothing(clone, store, database, first):
    clients = {name: clone(name, name).commit({f"{name}.py": "def run(): pass"}) for name in ("acme", "globex")}
    for name, each in clients.items():
        store.work(each)
        store.add(each, f"Anchored in {name}.", files=(f"{name}.py",))
    store.add(clients["acme"], "By hand.")
    store.add(clients["acme"], "Private.", shareable=False)
    store.mix(*clients.values())

    if first in clients:
        store.project(clients[first])
    else:
        separate_mixed_projects(database)
    assert len({each.project_id for each in list_sessions(database, None)}) == 2
    for name, each in clients.items():
        assert store.sessions(each) == {name}
        assert store.memories(each) == {f"Learned in {name}.", f"Anchored in {name}.", "By hand."}
        assert store.memories(each, "archived") == {"Private."}
    assert store.sessions(clone("again", "globex")) == {"globex"}


def test_a_memory_from_before_the_second_client_stays_the_firsts(clone, store, database):
    store.add(acme := clone("acme", "acme"), "Acme pays 40 a seat.")
    time.sleep(0.02)  # a file's time lags the clock by a tick
    store.project(globex := clone("globex", "globex"))
    store.mix(acme, globex)
    assert (store.memories(acme), store.memories(globex)) == ({"Acme pays 40 a seat."}, set())
    assert {each.id: each.name for each in list_projects(database)}[store.project(globex)] == "globex"


def test_the_user_names_joins_and_splits(clone, store, memory, monkeypatch):
    upstream, fork = clone("upstream", "team"), clone("fork", "me")
    for each in upstream, fork:
        store.work(each)
    monkeypatch.chdir(upstream.path)
    memory("name", "shop", group="project")
    assert "this project" in memory("join", "shop", group="project", status=1)
    assert "nothing to split" in memory("split", group="project", status=1)

    monkeypatch.chdir(fork.path)
    memory("join", "shop", "--yes", group="project")
    assert store.sessions(fork) == store.sessions(upstream) == {"upstream", "fork"}
    (listed,) = (each for each in json.loads(memory("list", "--json", group="project")) if each["current"])
    assert (listed["name"], listed["memories"], len(listed["origins"])) == ("shop", 2, 2)
    assert "added" in memory("show", 2)
    assert store.project(second := clone("second", "me")) == listed["id"]

    memory("split", group="project")
    assert (store.sessions(fork), store.memories(fork)) == ({"fork"}, {"Learned in fork."})
    assert store.memories(upstream) == store.memories(second) == {"Learned in upstream."}
