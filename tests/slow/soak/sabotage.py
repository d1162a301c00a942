"""Bugs to plant in the daemon, each with the complaint that the soak must then make."""

import re
from dataclasses import replace
from itertools import count
from pkgutil import resolve_name

_views = count()


def _restless(view):
    return replace(view, body=view.body.replace(b"<longthread-history>", b"<longthread-history>%d" % next(_views)))


def _unpaired(view):
    return replace(view, body=re.sub(rb'("(?:tool_use_id|tool_call_id)": ?")', rb"\1x", view.body))


# By name: the function to replace, its stand-in, which is given the real one first, and the complaint.
SABOTAGE = {
    "garbles the journal": (
        "longthread.store.journal:pack_message",
        lambda real, json: real(json.replace(b"load(", b"lode(")),
        "on disk",
    ),
    "moves the prefix": (
        "longthread.engine.engine:render",
        lambda real, *given: _restless(real(*given)),
        "must only grow|same view|must be valid",
    ),
    "splits a call from its result": (
        "longthread.engine.engine:render",
        lambda real, *given: _unpaired(real(*given)),
        "must be answered|must be valid",
    ),
    "forgets the user's words": ("longthread.core.folding.conversation:select", lambda *_: [], "must be in view"),
    "edits the answer": (
        "aiohttp.web:StreamResponse.write",
        lambda real, response, data: real(response, data.replace(b"sim0", b"sim1")),
        "byte for byte",
    ),
    "keeps quiet": ("longthread.daemon.watched_store:WatchedStore._failed", lambda *_: None, "must say"),
    "never catches up": ("longthread.engine.engine:Engine.catch_up", lambda *_: None, "must be on disk"),
}


def plant(name):
    target, stand_in, _ = SABOTAGE[name]
    module, _, path = target.partition(":")
    owner, _, attribute = path.rpartition(".")
    real = resolve_name(target)
    setattr(resolve_name(f"{module}:{owner}"), attribute, lambda *given: stand_in(real, *given))
