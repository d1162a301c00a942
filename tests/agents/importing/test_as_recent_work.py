"""An imported session counts as recent work. A hosted model hears of it only if hosted models did all of it."""

import re

import pytest
from sqlalchemy import delete, update
from support.daemon import cli

from longthread.core.exposure import Exposure
from longthread.knowledge.history.recent_work import recent_work
from longthread.store.connect import open_store
from longthread.store.projects import register_checkout
from longthread.store.schema import sessions
from longthread.store.schema.imports import imports

# For each agent: what the simulator left in the transcript, and what the real provider leaves.
HOSTED = {
    "claude": (r'"requestId":"req_sim\d+"', '"requestId":"req_011CabcdefghijkLMNPQRSTU"'),
    "codex": (r'"type":"token_count"', '"type":"token_count","info":{"a":1},"rate_limits":{"primary":{"b":1}}'),
}


@pytest.fixture
def told(home, project):
    def told(exposure):
        with open_store(home) as database:
            works = recent_work(database, register_checkout(database, project), exposure=exposure)
        return [work.session.hint for work in works]

    return told


def as_hosted(agent, path):
    for file in path.parent.iterdir():  # the subagent's too
        file.write_text(re.sub(*HOSTED[agent], file.read_text()))
    return path


@pytest.mark.parametrize("agent", HOSTED)
def test_an_unknown_provider_counts_as_local_and_a_subagent_is_left_out(install, told, agent):
    path = install(agent)
    cli("import")
    assert (told(Exposure.LOCAL), told(Exposure.HOSTED)) == ([path.stem[-36:]], [])


@pytest.mark.parametrize("agent", HOSTED)
def test_one_reply_from_elsewhere_keeps_it_from_a_hosted_model(install, told, agent):
    path = as_hosted(agent, install(agent))
    cli("import")
    assert told(Exposure.HOSTED) == [path.stem[-36:]]
    before, _, after = path.read_text().rpartition({"claude": "req_011", "codex": "primary"}[agent])
    path.write_text(before + after)
    cli("import")
    assert told(Exposure.HOSTED) == []


@pytest.mark.parametrize("agent", HOSTED)
def test_import_classifies_what_the_proxy_stored_without_a_role(install, told, home, agent):
    path = as_hosted(agent, install(agent))
    cli("import")
    with open_store(home) as database, database.write() as connection:
        connection.execute(delete(imports))
        connection.execute(update(sessions).values(role="unknown", least_exposure=0))
    assert told(Exposure.LOCAL) == []
    cli("import")
    assert told(Exposure.HOSTED) == [path.stem[-36:]]
