"""What always holds, checked after every request of a seeded random agent."""

import random
import re
from dataclasses import dataclass, replace

import pytest

from longthread.simulator import Client, Reply, Result, System, User, conversation


@dataclass
class Chat:
    client: Client
    script: list
    sent: list | None = None  # the digests of the parts of its last view
    folded: tuple = ()


def head_of(record):
    parts = record.request.parts
    return tuple(
        part.text for part in parts if part.kind == "text" and "<longthread-" in part.text[:2000] + part.text[-30:]
    )


def script_for(rng, seed):
    turns = conversation(seed, 60, lines=rng.choice((10, 60, 150)), images=True, system=True)
    giant = "\n".join(f"log line {seed}.{number}" for number in range(6_000))
    return [replace(turn, text=giant) if isinstance(turn, Result) and rng.random() < 0.02 else turn for turn in turns]


def advance(rig, chat):
    while not isinstance(chat.script[0], Reply):
        chat.client.turns.append(chat.script.pop(0))
    rig.playback.reply = chat.script.pop(0)
    chat.client.send()


def check(rig, chat, others):
    record, turns = rig.last, chat.client.turns
    assert not rig.provider.refusals
    assert not rig.engine.problems.unsaved

    asked = [turn.text for turn in turns if isinstance(turn, User)]
    assert all(text in record.text for text in asked[-8:])
    instructions = [part.text for part in record.request.parts if part.role in ("system", "developer")]
    assert all(any(turn.text in text for text in instructions) for turn in turns if isinstance(turn, System))
    foreign = {turn.text for other in others for turn in other.client.turns if isinstance(turn, User)} - set(asked)
    assert not any(text in record.text for text in foreign)

    if chat.sent and head_of(record) == chat.folded:
        assert record.request.digests[: len(chat.sent)] == chat.sent
    chat.sent, chat.folded = record.request.digests, head_of(record)


@pytest.mark.parametrize("seed", range(4))
def test_a_random_agent(make_rig, dialect, seed):
    rng = random.Random(seed)
    rig = make_rig(window=rng.choice((12_000, 24_000)))
    chats = [Chat(rig.client(dialect, stream=bool(seed % 2)), script_for(rng, seed))]
    for step in range(90):
        chat, dice = rng.choice([chat for chat in chats if chat.script]), rng.random()
        if dice < 0.05:
            rig.restart()
        elif dice < 0.10:
            rig.now += 3_600
        advance(rig, chat)
        check(rig, chat, chats)
        if dice > 0.9:
            before = rig.last.body
            if dice > 0.95:
                rig.restart()
            chat.client.retry()
            assert rig.last.body == before
        if step % 25 == 20:
            ends = [at for at, turn in enumerate(chat.client.turns) if isinstance(turn, User) and at]
            chats.append(Chat(chat.client.fork(rng.choice(ends or [0])), script_for(rng, 100 + step)))

    assert sum(len(rig.exported(session)) for session in rig.sessions()) > 90
    assert any(head_of(record) for record in rig.provider.records)
    originals = [rig.expand(line["ref"], session) for session in rig.sessions() for line in rig.exported(session)]
    everything = "\0".join(originals)
    assert all(turn.text in everything for chat in chats for turn in chat.client.turns)


def test_every_message_is_reached_from_the_blocks_of_the_view(make_rig):
    rig = make_rig(window=6_000)
    rig.play(rig.client(), conversation(1, 150, lines=25))
    reached, opened = [], 0
    waiting = re.findall(r'<longthread-block id="(b\d+)"', rig.last.text)
    while waiting:
        text = rig.expand(waiting.pop())
        children = re.findall(r'<longthread-block id="(b\d+)"', text)
        opened += bool(children)
        waiting += children
        reached += map(int, re.findall(r"^--- m(\d+) ", text, re.MULTILINE))
    assert opened > 2
    assert sorted(reached) == list(range(1, int(rig.status().folds[-1].through[1:]) + 1))
