import time

import pytest
from support.chronicler import faithful
from support.rig import Rig
from support.scripted_model import ScriptedModel

from longthread.background.historian.update import update_session
from longthread.config.config import ModelSettings
from longthread.engine.tools.controls import ask_for_fold
from longthread.evaluation.simulator import Call, Reply, Result, User
from longthread.knowledge.history.branch import Branch
from longthread.store.connect import open_store
from longthread.store.controls import list_summaries
from longthread.store.projects import register_checkout


class Story(Rig):
    """One session, on the store that commands open. It folds only when asked. Each task fills one span."""

    def start(self, home, project):
        self.database.close()
        self.home, self.database, self.now = home, open_store(home), time.time()
        self.checkout = register_checkout(self.database, project)
        self.restart()
        self.agent, self.told = self.client(hint="main"), 0

    def tasks(self, count, ask="", output=""):
        for _ in range(count):
            number = self.told = self.told + 1
            call = Call("bash", {"command": f"make check-{number}"}, f"call_{number}")
            log = f"{output}\n" + "".join(f"check {number}.{line} of src/parser.py passed\n" for line in range(400))
            reply = Reply(calls=(call,), reasoning="Private musing.")
            self.play(self.agent, [User(f"Do task {number}. {ask}"), reply, Result(call.id, log), Reply("Finished.")])

    def fold(self):
        ask_for_fold(self.branch)
        self.play(self.agent, [User("Go on."), Reply("Yes.")])
        return self.last.request.text

    def update(self, later=0):
        return update_session(self.home, self.database, self.session.id, time.time() + later)

    def summaries(self):
        return list_summaries(self.database, self.session.id)

    @property
    def session(self):
        return self.sessions()[0]

    @property
    def branch(self):
        return Branch.used_last(self.database, self.session)


@pytest.fixture
def story(home, project, tmp_path):
    settings = ModelSettings(window=60_000, cache_read=0, cache_ttl="never")
    with Story(tmp_path, window=60_000, settings=settings) as story:
        story.start(home, project)
        yield story


@pytest.fixture
def model(home, monkeypatch):
    monkeypatch.setattr("longthread.background.llm.call._BACKOFF", (0,))
    with ScriptedModel(faithful) as model:
        model.configure(home)
        yield model
