"""A short soak, and the proof that its checks can fail."""

import re
from collections import Counter

import pytest
from slow.soak.episode import run_episode
from slow.soak.sabotage import SABOTAGE


@pytest.fixture(autouse=True)
def _temporary_folder(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))


def test_a_short_soak_with_frequent_faults(forks):
    tally = Counter()
    for seed in range(1, 9):
        outcome = run_episode(forks, seed=seed, steps=150, intensity=10)
        assert not outcome.breach, outcome.breach
        tally += outcome.tally
        if min(tally["kills"], tally["steps in an outage"], tally["folds"]) >= 10:
            return
    pytest.fail(f"The episodes prove too little: {tally}")


@pytest.mark.parametrize("bug", SABOTAGE)
def test_a_planted_bug_is_found(forks, bug):
    outcome = run_episode(forks, seed=1, steps=300, intensity=10, sabotage=bug)
    assert re.search(f"AssertionError: .*({SABOTAGE[bug][2]})", outcome.breach or "no breach")
