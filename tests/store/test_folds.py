"""A fold is stored as a change to the one before it."""

from random import Random

from sqlalchemy import func, select, update
from support.rig import Rig

from longthread.core.folding.fold import Fold
from longthread.evaluation.simulator import User
from longthread.store import folds
from longthread.store.packing import pack_value
from longthread.store.schema import folds as table


def test_folds_come_back_whole_and_take_little_room(tmp_path):
    pieces = [Random(seed).randbytes(2_000).hex() for seed in range(60)]
    made = [Fold(at=number, past=pieces[number : number + 20], present="] \ud800") for number in range(1, 41)]
    with Rig(tmp_path) as rig:
        rig.client().send(User("Hello."))
        session = rig.sessions()[0].id
        for fold in made:
            record = folds.FoldRecord(fold.at, fold.at, 0, 0, "rent", 0, 0, 0.0)
            folds.save_fold(rig.database, session, record, fold, [], fold.at - 1)
            if fold.at == 1:  # as the first release stored every fold
                with rig.database.write() as connection:
                    connection.execute(update(table).values(body=pack_value(fold)))
        assert [folds.load_fold(rig.database, session, fold.at) for fold in made] == made
        with rig.database.read() as connection:
            stored = connection.scalar(select(func.sum(func.length(table.c.body))))
    assert stored < sum(len(pack_value(fold)) for fold in made) / 4
