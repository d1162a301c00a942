"""One installation under faults. To an agent it looks like the `Rig` of the other tests."""

import json
import math
import signal
import threading
import time
from collections import Counter, deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace

from slow.soak.disk import Disk
from slow.soak.line import KEY, Attempt, Line
from slow.soak.nursery import Dials
from slow.soak.outages import OUTAGES
from slow.soak.process import Process
from support.daemon import PATIENCE, fetch

from longthread.agents.base_urls import base_url
from longthread.config.home import Home
from longthread.core.agents.headers import Caller, Purpose
from longthread.evaluation.simulator import DIALECTS, Client, Model, Playback, Reply, Server
from longthread.store.integrity import find_damage

WINDOW = 8_000
MOST_IMAGES = 2  # in the episodes whose provider has a cap
MODELS = {"simulated": WINDOW, "smaller": WINDOW * 7 // 8, "overrated": WINDOW * 3}  # as the config gives them
_MODEL = Model(window=WINDOW, page_tokens=560)  # the least of any provider; a dearer one costs a refusal
UNFINISHED = "This reply was never finished."
_CLASSES = {Purpose.TURN: "main", Purpose.COMPACTION: "compaction", Purpose.SIDE: "auxiliary"}
_OUTAGE_ODDS, _MISHAP_ODDS = 0.003, 0.002  # for each step: of any outage, and of each mishap
_JUMPS = (30, 400, 4_000, 200_000, 300_000_000)  # seconds


class Stage(ExitStack):
    def __init__(self, folder, nursery, dice, *, intensity=1, sabotage=None, **quirks):
        super().__init__()
        self.dice, self._intensity, self.tally = dice, intensity, Counter()
        self.home, self.playback = Home.at(folder / "home"), Playback()
        self._dials = Dials(folder / "dials").values
        self._line = Line(replace(_MODEL, **quirks), lambda: time.time() + self.now)
        upstream = self.enter_context(Server(self._line))
        self._threads = self.enter_context(ThreadPoolExecutor(64))
        self.process = self.enter_context(closing(Process(nursery, self.home, sabotage)))
        self.disk = self.enter_context(closing(Disk(self.home.database)))
        self._outage = self.enter_context(ExitStack())
        self._stalled = []  # for each stream that is held, the event that lets it go and its future
        self.callback(self.release_streams)
        windows = "".join(f"[models.{name}]\nwindow = {window}\n" for name, window in MODELS.items())
        self.home.config_file.write_text(
            f'port = {self.process.port}\n[providers.sim]\nurl = "{upstream.url}"\n{windows}'
        )
        self.home.remember_port(self.process.port)
        self._url = base_url(self.home, "sim", folder)

        self.diary = deque(maxlen=12)  # the latest faults and moves
        self.outage = None  # its name
        self.had_outage = False  # at any time in the last step
        self.last = None  # the provider's record of the last answered request
        self.attempts = []  # all that this request took
        self.amnesia = 0  # how often a daemon has ended that could not store what it knew
        self.known = set()  # the names of the sessions that this daemon holds
        self.is_fresh = True  # this daemon has had no request yet
        self.is_blind = False  # this daemon started in an outage that may keep it from reading
        self.owed = set()  # texts that the daemon has seen and must store as soon as it can
        self.left_out = set()  # texts that a view has lacked, and that have not been seen on disk yet
        self.folds_owed = Counter()  # by session name: how many it must have, to explain how its views have changed
        self._outage_ends = 0

    # What an agent uses

    def client(self, dialect, hint, **options):
        return Client(dialect, self.transport(dialect, Caller(hint)), **options)

    def renamed(self, client, hint):
        return replace(client.fork(), target=self.transport(client.dialect, Caller(hint)))

    def transport(self, dialect, caller):
        headers = {"x-longthread-session": caller.hint, "x-longthread-request-class": _CLASSES[caller.purpose]}
        return lambda body: self._step(dialect, body, headers)

    @property
    def now(self):
        return self._dials[Dials.CLOCK]

    @now.setter
    def now(self, offset):
        self._dials[Dials.CLOCK] = offset

    def note(self, event):
        self.tally[event] += 1
        self.diary.append(f"  step {self.tally['steps']}: {event}")

    @contextmanager
    def calm(self):
        """With a sound store, and no fault."""
        self.end_outage()
        intensity, self._intensity = self._intensity, 0
        yield
        self._intensity = intensity

    # One step: an agent's request, tried until it is answered

    def _step(self, dialect, body, headers):
        self.tally.update(["steps", f"steps in {dialect}"])
        self.attempts = []

        def post(reply=self.playback.reply, **options):
            self.is_fresh = False
            self.attempts.append(attempt := Attempt(reply, **options))
            return self._line.post(self._url + DIALECTS[dialect].PATH, body, headers, attempt)

        self._move_outage()
        self.had_outage, answered = bool(self.outage), None
        for name, mishap in MISHAPS.items():
            if self._happens(_MISHAP_ODDS * (4 if self.outage and "kill" in name else 1)):
                self.note(name)
                answered = mishap(self, post)
        # In an outage, what the killed daemon knew is gone. The agent asks again, so that checks concern the new one.
        if not (answered and answered.status) or (self.outage and self.is_fresh):
            answered = post()
        if answered.status == 400 and self.outage and answered.records:
            # What cannot be stored is not folded, so the window may fill. The agent then has to wait for the store.
            refused = answered.records[-1]
            assert is_overflow(refused) or has_too_many_images(refused), (
                f"A view must be valid: {answered.answer[:300]}"
            )
            self.tally["overflows in an outage"] += 1
            self.end_outage()
            self.attempts.clear()
            answered = post()
        assert answered.status == 200, f"The agent must be answered: {answered.status} {answered.answer[:300]}"
        if answered.records:
            assert answered.answer == answered.sent, "The answer must be the provider's, byte for byte."
            self.last = answered.records[-1]
        self.tally["steps in an outage"] += bool(self.outage)
        return answered.status, answered.answer

    def _happens(self, odds):
        return self.dice.random() < odds * self._intensity

    def _move_outage(self):
        if self._stalled and self.dice.random() < 0.2:
            self.release_streams()
        if self.outage and self.tally["steps"] >= self._outage_ends:
            self.end_outage()
        elif not self.outage and self._happens(_OUTAGE_ODDS):
            name, before_start = self.dice.choice(list(OUTAGES)), self.dice.random() < 0.3
            self.note(name + " before a start" * before_start)
            self.begin_outage(name, before_start=before_start, steps=self.dice.randint(1, 20))

    def begin_outage(self, name, *, before_start=False, steps=math.inf):
        self._outage_ends = self.tally["steps"] + steps
        self.release_streams()
        self.disk.close()  # closing any descriptor of the file would drop this connection's locks
        if before_start:
            self.process.stop(signal.SIGKILL)
        self.outage = name
        self._outage.enter_context(OUTAGES[name](self.home, self.process, self.dice))
        if before_start:
            self._revive()

    def end_outage(self):
        """With no request to prompt it, the daemon then stores what it owes and stops complaining."""
        self.release_streams()
        self.disk.close()
        self._outage.close()
        if self.outage:
            self.note("store back")
        self.outage, self.is_blind = None, False
        deadline = time.monotonic() + PATIENCE / 3
        while self.home.not_recording.exists():
            assert time.monotonic() < deadline, "The daemon must notice that the store is back."
            time.sleep(0.01)
        self.check_disk()

    def _revive(self):
        self.release_streams()
        self.disk.close()
        self.process.start()
        self.tally["kills"] += 1
        self.known, self.is_fresh = set(), True
        self.is_blind = self.outage in ("full disk", "damaged store")
        if self.outage:
            self.amnesia += 1
            self.owed.clear()
        else:
            self.disk.check_nothing_changed()

    # Mishaps. Each gives the attempt that the agent may go on from

    def _kill_while_idle(self, post):
        self.process.stop(signal.SIGKILL)
        self._revive()

    def _kill_at_any_moment(self, post):
        running = self._threads.submit(post)
        time.sleep(self.dice.random() * 0.012)
        self.process.stop(signal.SIGKILL)
        attempt = running.result()
        self._revive()
        return attempt

    def _kill_in_a_write(self, post):
        """Inside a transaction, ahead of one of its statements or of its commit. If there are too few, afterwards."""
        self._dials[Dials.FUSE] = self.dice.randint(1, 8)
        attempt = post()
        self.tally["kills inside a transaction"] += not self._dials[Dials.FUSE]
        self.process.stop(signal.SIGKILL)
        self._dials[Dials.FUSE] = 0
        self._revive()
        return attempt

    def _kill_in_a_stream(self, post):
        self._break_off(post, lambda: self.process.send(signal.SIGKILL))
        self._kill_while_idle(post)

    def _break_off(self, post, meanwhile=lambda: None):
        share = self.dice.random() * 0.5

        def tamper(chunks):
            whole = b"".join(chunks)
            yield whole[: int(len(whole) * share)]
            meanwhile()
            raise ConnectionResetError

        attempt = post(Reply(UNFINISHED * 40), tamper=tamper)
        assert not (attempt.status == 200 and attempt.records), "A cut answer must look cut."

    def _stall(self, post):
        """The agent asks again, and the first answer ends some steps later."""
        share, reached, go_on = self.dice.random(), threading.Event(), threading.Event()

        def tamper(chunks):
            yield from chunks[: int(len(chunks) * share)]
            reached.set()
            go_on.wait()
            yield from chunks[int(len(chunks) * share) :]

        running = self._threads.submit(post, tamper=tamper)
        running.add_done_callback(lambda _: reached.set())
        self._stalled.append((go_on, running))
        reached.wait()

    def release_streams(self):
        while self._stalled:
            go_on, running = self._stalled.pop()
            go_on.set()
            running.result()

    def _overlap(self, post):
        return [running.result() for running in [self._threads.submit(post) for _ in range(3)]][-1]

    def _jump_ahead(self, post):
        self.now += self.dice.choice(_JUMPS)

    def _jump_back(self, post):
        self.now = max(self.now - self.dice.choice(_JUMPS), -1_000_000_000)

    # Checks of the installation as a whole

    def check_disk(self):
        if self.outage == "damaged store":
            return  # what is left out meanwhile is looked for as soon as the file can be read
        is_loud = self.outage and self._says_so()  # asked first, as it may catch up at any moment
        self.disk.read_on()
        self.owed -= self.disk.texts
        self.left_out -= self.disk.texts
        assert not self.left_out, f"A message must be on disk before a view leaves it out: {min(self.left_out)[:80]!r}"
        assert self.folds_owed <= self.disk.folds, "Between folds a view must only grow at its end, in an outage too."
        if self.owed:
            assert self.outage, f"What was said must be on disk: {min(self.owed)[:80]!r}"
            assert is_loud, "The daemon must say that it is not recording."

    def _says_so(self):
        said = json.loads(fetch(self._url.split("/sim/")[0] + "/_/daemon", method="GET")[1])["problems"]
        return self.home.not_recording.exists() and any("not recording" in problem["text"] for problem in said)

    def finish(self):
        self.end_outage()
        self.process.stop(signal.SIGTERM)
        self.disk.check_nothing_changed()
        self.tally["folds"] += self.disk.query("SELECT count(*) FROM folds")[0][0]
        self.disk.close()
        assert not any(UNFINISHED in text for text in self.disk.texts), "A cut reply must not be stored as a whole one."
        assert not (damage := find_damage(self.home.database)), f"The store must be sound: {damage}"
        assert "Traceback" not in (log := self.home.log.read_text()) and "A bug" not in log, "The log shows a bug."
        for file in set(self.home.data.rglob("*")) - {self.home.config_file}:
            assert not file.stat().st_mode & 0o077, f"{file.name} must be private."
            with suppress(IsADirectoryError):
                assert KEY.encode() not in file.read_bytes(), f"The key must not be stored, and is in {file.name}."


def has_too_many_images(record):
    return record.request and sum(part.images for part in record.request.parts) > MOST_IMAGES


def is_overflow(record):
    return record.request and sum(map(_MODEL.tokens, record.request.parts)) > WINDOW


MISHAPS = {
    "clock jump ahead": Stage._jump_ahead,
    "clock jump back": Stage._jump_back,
    "kill while idle": Stage._kill_while_idle,
    "stalled stream": Stage._stall,
    "cut stream": Stage._break_off,
    "kill in a stream": Stage._kill_in_a_stream,
    "kill in a write": Stage._kill_in_a_write,
    "kill at any moment": Stage._kill_at_any_moment,
    "overlapping requests": Stage._overlap,
}
