"""What folding may cost at worst, and what we may add to a session that is too short to fold."""

import json
import subprocess
from dataclasses import asdict, replace
from itertools import accumulate

import pytest
from click.testing import CliRunner

from longthread.cli import main
from longthread.config.config import MemorySettings, ModelSettings
from longthread.core.folding.policy import MOST_AT_STAKE
from longthread.core.text import count_tokens
from longthread.engine.annotations import MOST_HINT_TOKENS
from longthread.engine.tools.table import TOOLS
from longthread.evaluation.simulator import Provider, Reply, Tool, User, conversation
from longthread.knowledge.history.status import session_additions
from longthread.knowledge.memory.adding import add_memories
from longthread.knowledge.memory.draft import Draft
from longthread.store.memories import Cause
from longthread.store.projects import register_checkout

PRICES = {"usual": (0.1, 1.25), "dear writes": (0.1, 2), "dear reads": (0.5, 1), "no cache": (1, 1)}


def costs_if_it_ended(make_rig, turns, dialect, read, write, pause=0):
    """For each request, the cost so far as a multiple of that with no proxy; and why it folded."""
    prices = {"cache_read": read, "cache_write": write}
    rig = make_rig(window=1_000_000, settings=ModelSettings(window=1_000_000, **prices), **prices)
    direct = Provider(rig.playback, rig.provider.model, lambda: rig.now)
    client = rig.client(dialect)
    plain = replace(client.fork(), target=direct.transport(dialect))
    for reply, _ in zip(client.play(turns, rig.playback), plain.play(turns, rig.playback), strict=True):
        rig.now += 0 if reply.calls else pause
    ours, theirs = (accumulate(record.usage.input_cost for record in each.records) for each in (rig.provider, direct))
    return [spent / unfolded for spent, unfolded in zip(ours, theirs, strict=True)], rig.causes()


@pytest.mark.parametrize(("seed", "prices"), list(enumerate(PRICES)))
def test_wherever_a_session_ends_little_was_lost_and_in_the_end_folding_pays(make_rig, dialect, seed, prices):
    turns = conversation(seed, 50, lines=100)
    ratios, causes = costs_if_it_ended(make_rig, turns, dialect, *PRICES[prices])
    print(f"at worst {max(ratios):.3f}, in the end {ratios[-1]:.3f}")
    assert set(causes) == {"cost"}
    assert max(ratios) <= (1 if prices == "no cache" else 1 + MOST_AT_STAKE)
    assert ratios[-1] < 1


def test_a_fold_into_an_expired_cache_never_loses(make_rig):
    ratios, causes = costs_if_it_ended(make_rig, conversation(5, 40, lines=100), "anthropic", 0.025, 1.25, pause=600)
    assert set(causes) == {"cache expired"}
    assert max(ratios) <= 1


def test_what_we_add_is_capped_and_reported(make_rig, tmp_path, monkeypatch, dialect):
    rig, folder = make_rig(window=200_000), tmp_path / "repository"
    subprocess.run(["git", "init", "-q", folder], check=True)
    rig.checkout = register_checkout(rig.database, folder)
    facts = [f"`queue_{n:03}` {f'serves shard {n} and retries a failed job. ' * 6}" for n in range(70)]
    add_memories(rig.database, rig.checkout, [Draft(text) for text in facts], Cause("user"))
    ours = [Tool(f"mcp__longthread__{tool.name}", tool.description, tool.input_schema()) for tool in TOOLS]
    client = rig.client(dialect)
    client.tools = [*client.tools, *ours]
    questions = [f"Explain `queue_{n:03}` and `queue_{n + 1:03}`." for n in range(0, 70, 2)]
    rig.play(client, [turn for text in questions for turn in (User(text), Reply("Hm."))])

    added = session_additions(rig.database, rig.sessions()[0])
    assert not rig.causes()
    assert 1_000 < added.tools <= 1_300
    assert 1_500 < added.memory <= MemorySettings().opening_tokens
    assert 1_500 < added.hints <= MOST_HINT_TOKENS
    assert added.refs == 8 * len(questions)
    plain = replace(client, tools=client.tools[: -len(ours)], turns=client.turns[:-1])
    grown = count_tokens(json.dumps(rig.last.request.json)) - count_tokens(json.dumps(json.loads(plain.body())))
    assert added.total == pytest.approx(grown, rel=0.15)

    monkeypatch.setenv("LONGTHREAD_HOME", str(tmp_path))
    monkeypatch.chdir(folder)
    assert added.describe() in " ".join(CliRunner().invoke(main, ["status"]).stdout.split())
    assert json.loads(CliRunner().invoke(main, ["status", "--json"]).stdout)["session"]["added_tokens"] == asdict(added)
