"""A short soak, and the proof that its checks can fail."""

import re

import pytest

from soak.episode import run_episode
from soak.sabotage import SABOTAGE


@pytest.fixture(autouse=True)
def _temporary_folder(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))


def test_a_short_soak_with_frequent_faults(forks):
    outcome = run_episode(forks, seed=1, steps=300, intensity=10)
    assert not outcome.breach, outcome.breach
    assert outcome.tally["kills"] >= 10
    assert outcome.tally["steps in an outage"] >= 10
    assert outcome.tally["folds"] >= 10


@pytest.mark.parametrize("bug", SABOTAGE)
def test_a_planted_bug_is_found(forks, bug):
    outcome = run_episode(forks, seed=1, steps=300, intensity=10, sabotage=bug)
    assert re.search(f"AssertionError: .*({SABOTAGE[bug][2]})", outcome.breach or "no breach")
