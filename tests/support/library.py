"""A task far longer than the window, for agents built on the library, and what must hold once it is done."""

import json
import re
from itertools import pairwise

from support.daemon import cli, exported

from longthread.evaluation.simulator import Call, Reply

ROUNDS = 16
TASK = "Run every check."
DONE = "All checks pass."


def output(number):
    return "".join(f"check {number} line {line} passed\n" for line in range(200))


class Checker:
    """A model that runs the checks, and then asks for the first one's output by the ref that it was shown."""

    def __init__(self):
        self.step, self.first_ref = 0, None

    def __call__(self, request):
        self.step += 1
        if self.step == 2:
            self.first_ref = re.findall(r"\[longthread: ref (m\d+)\]", request.text)[-1]
        if self.step <= ROUNDS:
            return Reply("Next check.", (Call("check", {"number": self.step}),), "One more to run.")
        if self.step == ROUNDS + 1:
            return Reply(calls=(Call("ctx_expand", {"ref": self.first_ref}),), reasoning="What did the first say?")
        return Reply(DONE, reasoning="That is all.")


def status():
    return json.loads(cli("status", "--json"))


def assert_the_task_went_well(provider):
    assert provider.refusals == []
    *_, before, after = provider.records
    assert TASK in after.text
    assert "check 1 line 100 passed" not in before.text
    assert "check 1 line 100 passed" in after.request.last_result

    state = status()
    # The first prompt is too short to be cached, and some providers count a hit in steps of 128 tokens.
    misses = [new for old, new in pairwise(provider.records[1:]) if new.usage.cache_read < old.usage.tokens - 128]
    folds = state["session"]["folds"]
    assert 0 < len(folds) < ROUNDS // 2
    assert len(misses) <= len(folds)
    assert state["problems"] == []

    journal = exported()
    assert json.dumps(journal).count("check 2 line 100 passed") == 1
    assert DONE in json.dumps(journal[-1])
