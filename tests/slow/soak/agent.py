"""The random agent of the other tests, with what it may expect of a daemon under faults."""

from contextlib import closing, contextmanager, suppress

from slow.soak.stage import MODELS, has_too_many_images, is_overflow
from support.random_agent import CLEARED, RandomAgent

from longthread.core.agents.headers import Purpose
from longthread.evaluation.simulator import Reply, Result, User
from longthread.store.connect import open_database


class _NotOurSummary(Exception):
    """With no store the provider writes the summary. That would start a new session, so the agent drops it."""


class Agent(RandomAgent):
    ROUNDS, LINES, GIANT_LINES = 110, (6, 20, 40), 1_500
    WORDS = 3
    MOVES = 60  # in a life

    def __init__(self, stage, dialect, seed):
        super().__init__(stage, dialect, seed)
        self.moves = 0
        self._amnesia = {}  # by chat: the stage's count at its last request
        self._folded = {}  # by chat: what it had compacted at its last recorded request
        self._spoke_last = {}  # by session name
        self._unread_pins = {}  # by session name: those that no request has found in a readable store yet
        self._may_be_unsigned = False

    def move(self):
        self.moves += 1
        self.rig.tally["append"] += 1
        super().move()

    def perform(self, event, chat):
        self.rig.note(event.__name__.replace("_", " "))
        event(chat)

    def add_shape(self, chat, shape):
        self.rig.note(shape.kind)
        super().add_shape(chat, shape)

    def events(self):
        return [self.change_model, *(event for event in super().events() if event != self.restart)]

    def check(self, chat):
        stage = self.rig
        sent, view = _texts(chat.client.turns[bool(chat.compacted) : -1]), stage.last.text
        # The daemon may have nothing to make a view from: it cannot read, and does not hold this branch's fold.
        goes_on = chat.hint in stage.known and self._spoke_last.get(chat.hint) is chat and chat.sent
        is_lost = (stage.is_blind or stage.outage == "damaged store") and not goes_on
        # Going on from a summary takes a fold. Until that can be stored, the summary itself may be what is sent.
        is_lost |= bool(stage.outage and chat.compacted and self._folded.get(id(chat)) is not chat.compacted)
        has_forgotten = self._amnesia.get(id(chat), stage.amnesia) != stage.amnesia
        self._may_be_unsigned |= is_lost or has_forgotten

        if stage.had_outage and not chat.sent:  # pins cannot follow a history to a new branch without the store
            self.lost_pins |= chat.pins.keys()

        if stage.outage != "damaged store":
            self._unread_pins.pop(chat.hint, None)

        stage.left_out |= {text for text in sent - stage.disk.texts if text not in view}
        if not stage.outage or (chat.hint in stage.known and not is_lost):
            stage.owed |= sent | _texts(chat.client.turns[-1:])
        stage.check_disk()
        self.check_attempts(chat)
        # The summary tells of the kept tail too, also of a part that the user has since gone back on.
        self.check_voices(chat, unchanged=chat.client.turns[0].text if is_lost and chat.compacted else "")
        if is_lost or (stage.outage and chat.hint not in stage.disk.folds):
            self._may_be_unsigned, chat.sent = True, None
        else:
            self.check_task(chat)
            chat.sent = None if has_forgotten else chat.sent
            self.check_prefix(chat, stage.disk.folds[chat.hint])
        self._amnesia[id(chat)], self._spoke_last[chat.hint] = stage.amnesia, chat
        if not (stage.outage or stage.is_fresh):
            stage.known.add(chat.hint)
            self._folded[id(chat)] = chat.compacted

    def pins_due(self, chat):
        return super().pins_due(chat) - self._unread_pins.get(chat.hint, set())

    def check_prefix(self, chat, fold):
        stage = self.rig
        try:
            super().check_prefix(chat, fold)
        except AssertionError:
            if stage.outage != "damaged store":
                raise
            # The damage may have spared all that a fold needs. We can count the folds only when the store is back.
            stage.folds_owed[chat.hint] = max(stage.folds_owed[chat.hint], fold) + 1
            chat.sent = stage.last.request.digests

    def check_attempts(self, chat):
        """A refusal that the daemon has cured unseen is a breach too, unless it had no way of knowing."""
        stage = self.rig
        records = [record for attempt in stage.attempts for record in attempt.records]
        if not (stage.had_outage or any(record.refusal for record in records)):
            assert len({record.body for record in records}) == 1, "A retry after a fault must get the same view."
        for record in (record for record in records if record.refusal):
            stage.tally["refusals cured unseen"] += 1
            if is_overflow(record):
                assert chat.client.model == "overrated" or stage.outage, "A view must fit a window that is known."
            elif has_too_many_images(record) and "image" in record.refusal:
                stage.tally["too many images"] += 1
            else:
                assert self._may_be_unsigned and "signature" in record.refusal, f"It must be valid: {record.refusal}"

    def change_model(self, chat):
        chat.client.model = self.random.choice(list(MODELS))
        self.drop_reasoning(chat)
        self.advance(chat)

    def change_provider(self, chat):
        if chat.pins:
            self._speak_last(chat)
        super().change_provider(chat)

    def retry(self, chat):
        stage = self.rig
        with stage.calm():
            self.advance(chat)
            super().retry(chat)

    def pin(self, chat):
        with self._as_a_command(chat):
            super().pin(chat)
        self._unread_pins[chat.hint] = {list(chat.pins)[-1]}

    def shrink(self, chat):
        with self._as_a_command(chat):
            super().shrink(chat)

    def compact(self, chat):
        self._speak_last(chat)
        with suppress(_NotOurSummary):
            super().compact(chat)

    def ask(self, chat, purpose, turns):
        reply = super().ask(chat, purpose, turns)
        if purpose is Purpose.COMPACTION and any(attempt.records for attempt in self.rig.attempts):
            assert self.rig.outage or self.rig.had_outage, "We must answer the agent's compaction ourselves."
            raise _NotOurSummary
        return reply

    def _speak_last(self, chat):
        """For what acts on the branch that was used last. A stalled answer that ends late counts as a use."""
        with self.rig.calm():
            self.advance(chat)

    @contextmanager
    def _as_a_command(self, chat):
        self._speak_last(chat)
        with closing(open_database(self.rig.home.database)) as self.rig.database:
            yield


def _texts(turns):
    return {turn.text for turn in turns if type(turn) in (User, Reply, Result)} - {"", CLEARED}
