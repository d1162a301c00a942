import pytest
from support.library import Checker

from longthread import Session
from longthread.evaluation.simulator import Model, Provider


@pytest.fixture
def provider():
    return Provider(Checker(), Model(window=14_000))


@pytest.fixture
def session(project, upstream):
    return Session("checks")
