"""Search in a team's store: what is one member's, what is common, and that PostgreSQL's indexes do the work."""

import math
import subprocess
from types import SimpleNamespace

import numpy as np
import pytest
from sqlalchemy.exc import DBAPIError
from support.daemon import cli

from longthread.engine.tools.binding import Invocation
from longthread.engine.tools.table import call_tool
from longthread.errors import UserError
from longthread.evaluation.simulator import Reply, User
from longthread.knowledge.search import searcher, upkeep
from longthread.knowledge.search.connect import vectors_of, with_index
from longthread.knowledge.search.hints import strong_matches
from longthread.knowledge.search.items import Item, Passage
from longthread.knowledge.search.postgres import vectors
from longthread.knowledge.search.vectors import embed_waiting
from longthread.store import team as teams
from longthread.store.connect import open_store

pytestmark = pytest.mark.postgres

SAID = "The gateway throttles uploads, so `retry_delay` doubles."
COMMON = "The gateway is in Oslo."
INDEXES = ("search_by_word", "search_by_trigram", "search_by_meaning_256")


@pytest.fixture
def member(team, rig, git, project, tmp_path, monkeypatch):
    """Adds one with a clone and a grant. Calling it makes commands and the rig theirs."""
    git("commit", "--allow-empty", "-m", "Start")
    opened = [rig.database]

    def add(name):
        home, folder = team.member(name), tmp_path / name
        home.config_file.write_text(home.config_file.read_text() + 'search.model = ""\n')
        subprocess.run(["git", "clone", "-q", project, folder], check=True)
        checkout = team.grant(home, folder)
        opened.append(database := open_store(home))

        def become():
            team.become(home)
            monkeypatch.chdir(folder)
            rig.database, rig.checkout = database, checkout
            rig.restart()

        become.home, become.database, become.project_id = home, database, checkout.project_id
        return become

    yield add
    for database in opened:
        database.close()


@pytest.fixture
def ann(member, chat):
    (ann := member("ann"))()
    ann.session = chat("past", "Why is it slow?", SAID)
    cli("memory", "add", COMMON)
    cli("memory", "add", "My gateway login is odd.", "--private")
    cli("memory", "add", "I dislike any gateway.", "--scope", "user")
    cli("note", "add", "Ask about the gateway.")
    cli("index")
    return ann


@pytest.fixture
def bob(member, ann):
    return member("bob")


def sql(member, statement):
    with member.database.read() as connection:
        result = connection.exec_driver_sql(statement)
        return result.scalars().all() if result.returns_rows else None


def held_texts(member):
    return sql(member, "SELECT text FROM search_passages WHERE strpos(text, 'gateway') > 0")


def fake_model(name, dimensions, embed=None):
    def by_hash(text):
        vector = np.random.default_rng(list(text.encode())).standard_normal(dimensions).astype(np.float32)
        return vector / np.linalg.norm(vector)

    return SimpleNamespace(name=name, dimensions=dimensions, embed=embed or by_hash)


def in_index(member, work):
    return with_index(member.home, member.database, member.project_id, work)


def embed(member, model):
    return in_index(member, lambda index: sum(embed_waiting(vectors_of(index, model.name), model)))


def test_a_member_finds_only_what_is_common(rig, ann, bob, chat, texts):
    def tool(name, **arguments):
        return call_tool(rig.database, ann.project_id, Invocation(name, arguments, "main")).text

    def hints():
        return strong_matches(rig.home, rig.database, ann.project_id, ann.session, "retry_delay", range(9), seconds=60)

    def answers():
        return [cli("search", "gateway"), tool("ctx_search", query="gateway"), tool("ctx_brief", task="The gateway")]

    chat("main", "Hello.", "Hi.")
    private = "throttles", "login", "dislike", "Ask about"
    for answer in answers():
        assert [word for word in (*private, "Oslo") if word not in answer] == []
    assert hints()
    bob()
    chat("main", "Hello.", "Hi.")
    assert all("Oslo" in answer and not any(word in answer for word in private) for answer in answers())
    assert texts("retry_delay") == hints() == []
    with pytest.raises(UserError, match="no session"):
        tool("ctx_search", query="gateway", session=ann.session)


def test_the_database_itself_keeps_members_apart(team, ann, bob):
    embed(ann, fake_model("m", 8))
    (shelf,) = sql(ann, "SELECT id FROM search_shelves WHERE owner_id IS NOT NULL")
    for call in f"words('{{{shelf}}}', '{{throttles}}', 9, true)", f"substring('{{{shelf}}}', '%%throttles%%', 9)":
        assert sql(ann, f"SELECT search_with_{call}") != sql(bob, f"SELECT search_with_{call}") == ["{}"]
    assert held_texts(bob) == [COMMON]
    for table in "passages", "places", "sessions", "models", "vectors":
        count = f"SELECT count(*) FROM search_{table} WHERE shelf = {shelf}"
        assert sql(ann, count) != sql(bob, count) == [0]
    with pytest.raises(DBAPIError, match="row-level security"):
        sql(bob, f"INSERT INTO search_passages (shelf, hash, text, words) VALUES ({shelf}, '', '', '')")
    unguarded = "SELECT relname FROM pg_class WHERE relname ~ '^search_' AND relkind = 'r' AND NOT relrowsecurity"
    assert sql(bob, unguarded) == []


@pytest.mark.parametrize("change", [("edit", 1, "--private"), ("delete", 1), ("archive", 1)])
def test_a_memory_that_is_taken_back_vanishes_at_once(ann, bob, texts, change):
    bob()
    assert texts("gateway") == [COMMON]
    ann()
    cli("memory", *change)
    assert held_texts(bob) == []
    assert (COMMON in texts("Oslo")) == ("--private" in change)
    bob()
    assert texts("gateway") == []


def test_a_withdrawn_grant_takes_effect_at_once(team, ann, bob, chat, texts):
    bob()
    chat("main", "My gateway.", "Ok.")
    assert len(texts("gateway")) == 2
    assert texts("start", "--kind", "commit")
    teams.withdraw(team.database, ["bob"], str(bob.project_id))
    assert held_texts(bob) == texts("gateway") == ["My gateway."]
    teams.grant(team.database, ["bob"], str(bob.project_id))
    assert len(texts("gateway")) == 2


def test_a_forgotten_session_leaves_no_row(team, ann, texts):
    embed(ann, fake_model("m", 8))
    before = sql(ann, "SELECT count(*) FROM search_vectors")
    cli("forget", ann.session, "--yes")
    assert team.postgres.sql("SELECT FROM search_passages WHERE text LIKE '%throttles%'", team.name) == []
    assert sql(ann, "SELECT count(*) + 1 FROM search_vectors") == before
    assert texts("throttles") == []


def test_a_commit_is_common_while_anyones_branches_reach_it(ann, bob, git, find):
    git("commit", "--allow-empty", "-m", "Double the backoff")
    assert len(find("backoff")) == 1
    bob()
    assert len(find("backoff")) == len(find("start")) == 1
    ann()
    git("commit", "--allow-empty", "--amend", "-m", "Triple the backoff")
    assert [hit["text"].split()[0] for hit in find("backoff")] == ["Triple"]
    ann.home.config_file.write_text(ann.home.config_file.read_text() + "search.commits = false\n")
    assert (len(find("backoff")), len(find("start"))) == (0, 1)


def test_the_servers_worker_indexes_all_but_commits(team, rig, member, git):
    (cy := member("cy"))()
    rig.play(rig.client(hint="main"), [User("The gateway."), Reply("Ok.")])
    team.admin.config_file.write_text(team.admin.config_file.read_text() + 'search.model = ""\n')
    on_server = team.database.as_user(teams.own_user(cy.database).id)

    def kinds_after(home, database):
        assert not upkeep.catch_up(home, database, cy.project_id, math.inf)
        return set(in_index(cy, lambda index: index.count_items()))

    assert kinds_after(team.admin, on_server) == {"message"}
    assert kinds_after(cy.home, cy.database) == kinds_after(team.admin, on_server) == {"message", "commit"}


def test_each_model_has_vectors_of_its_own(team, ann, bob):
    bob()
    assert embed(bob, fake_model("small", 8)) == 2  # the memory and the commit
    assert embed(ann, fake_model("small", 8)) == 4
    assert embed(ann, fake_model("large", 384)) == 6
    assert embed(bob, fake_model("small", 8)) == 0
    assert embed(ann, fake_model("large", 512)) == 6  # other weights under the same name
    team.postgres.sql("UPDATE search_models SET used_on = used_on - 31", team.name)
    assert embed(ann, fake_model("large", 512)) == 0
    assert sql(ann, "SELECT DISTINCT dimensions FROM search_vectors") == [512]


def test_meaning_works_beside_a_member_who_has_no_weights(ann, bob, texts, weights):
    ann.home.config_file.write_text(ann.home.config_file.read_text().replace('search.model = ""', ""))
    cli("index")
    assert texts("Norwegian capital") == [COMMON]
    bob()
    assert texts("Norwegian capital") == []
    assert texts("Oslo") == [COMMON]


def fill(member, session, texts, model):
    def add(index):
        with index.writing(["message"]):
            index.add([Item("message", "m00001", "user", 1, [Passage(text, True) for text in texts], session)])

    in_index(member, add)
    embed(member, model)


def scans(index, name):
    """In this transaction. EXPLAIN would not show the plans inside a function."""
    return index.on.value(f"SELECT pg_stat_get_xact_numscans('{name}'::regclass)")


@pytest.mark.parametrize("rival", ["search_by_word", "search_by_trigram"])
def test_a_members_search_can_use_gin_and_hnsw(team, ann, rival):
    """Both GIN indexes hold the shelf, and with so few rows the planner may take either for any query."""
    team.postgres.sql(f"DROP INDEX {rival}", team.name)
    kept = [name for name in INDEXES if name != rival]
    model = fake_model("m", 256)
    fill(ann, ann.session, [f"This is thing{n} of many." for n in range(3_000)], model)
    team.postgres.sql("ANALYZE", team.name)

    def look(index):
        with index.reading():
            index.on.run("SET LOCAL enable_sort = off")  # for so few vectors, to compare them all is cheaper
            before = [scans(index, name) for name in kept]
            (by_word,) = index.with_words(["thing77"], 9)
            assert index.with_substring("is is thing77 of man", 9) == by_word
            models = [row.id for row in index.on.run("SELECT id FROM search_models")]
            assert vectors_of(index, "m").nearest(models, model.embed("This is thing77 of many."))[:1] == by_word
            return [scans(index, name) > count for name, count in zip(kept, before, strict=True)]

    assert in_index(ann, look) == [True, True]


def test_other_members_vectors_crowd_out_none(team, ann, bob, chat, texts, monkeypatch):
    """All of Bob's lie nearer to the query than any of Ann's, and the HNSW scan gives up among them."""
    rough = fake_model("m", 256)

    def near(text):
        pull = {"query": 99, "bob": 3, "wanted": 1}.get(text.split()[0], 0)
        vector = rough.embed(text) + pull * rough.embed("query")
        return vector / np.linalg.norm(vector)

    model = fake_model("m", 256, near)
    bob()
    fill(bob, chat("main", "Hello.", "Hi."), [f"bob {n}" for n in range(600)], model)
    ann()
    fill(ann, ann.session, ["wanted one", *(f"ann {n}" for n in range(300))], model)
    monkeypatch.setattr(searcher, "find_model", lambda _settings: (model, []))
    monkeypatch.setattr(vectors, "_FEW", 1)
    monkeypatch.setattr(vectors, "_PROMISING", 1)
    give_up_soon = "; SET LOCAL hnsw.max_scan_tuples = 50; SET LOCAL enable_sort = off"
    monkeypatch.setattr(vectors, "_SCAN_ON", vectors._SCAN_ON + give_up_soon)
    assert texts("query")[0] == "wanted one"


def test_with_the_server_down_there_are_no_hints(team, rig, ann):
    team.postgres.stop()
    try:
        assert strong_matches(rig.home, ann.database, ann.project_id, ann.session, "retry_delay", [2], seconds=60) == []
    finally:
        team.postgres.start()
