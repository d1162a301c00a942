"""The historian on the user's real model. It works on a throw-away store, but spends from the user's daily cap."""

import math
import sys
from datetime import date

from longthread.evaluation.quiz.examiner import Examiner
from longthread.evaluation.replay.historian import Historian
from longthread.store import runs
from longthread.store.database import Database
from longthread.store.runs import DayTotal, Spend

_NO_RUN = 0
_NO_CAP = DayTotal(sys.maxsize, math.inf)  # the money is spent by now, and has to be recorded


class ChargedHistorian(Historian):
    def __init__(self, examiner: Examiner, model: str) -> None:
        super().__init__(examiner.home, model)
        self._examiner = examiner

    def __call__(self, database: Database, session_id: str, now: float) -> None:
        day, real = date.today().isoformat(), self._examiner.database
        held, spent = runs.day_total(database, day), runs.day_total(real, day)
        runs.settle(database, _NO_RUN, day, Spend(held.tokens, 0, held.dollars), Spend(spent.tokens, 0, spent.dollars))
        before = runs.session_spend(database, session_id)
        try:
            super().__call__(database, session_id, now)
        finally:
            if (added := runs.session_spend(database, session_id).less(before)).tokens:
                with self._examiner.open("summaries") as run:
                    runs.reserve(real, run.id, day, runs.list_runs(database, limit=1)[0].model, added, _NO_CAP)
