"""On a shared daemon, a lock that holds up one member must not stop the recording of the others."""

import asyncio
from types import SimpleNamespace

import pytest
from sqlalchemy.exc import DBAPIError

from longthread.daemon.users import Members
from longthread.daemon.watched_store import WatchedStore
from longthread.store.connect import open_database, open_store

pytestmark = pytest.mark.postgres


def test_the_others_write_and_catch_up(team):
    written = []

    def open_gateway(database):
        def write():
            with database.write("a subject"):
                written.append(database)

        return SimpleNamespace(engine=SimpleNamespace(database=database, catch_up=write))

    homes = team.member("ann"), team.member("bob")
    with WatchedStore(lambda: open_database(team.admin_url, patience=0.3), team.admin.not_recording) as store:
        members = Members(store, open_gateway)
        ann, bob = (asyncio.run(members.admit(home.team_token())).engine for home in homes)
        with open_store(homes[0]) as anns_own, anns_own.write("a subject"), pytest.raises(DBAPIError, match="lock"):
            members.catch_up()
        assert written == [bob.database]
        bob.catch_up()
        with pytest.raises(DBAPIError, match="lock"):  # at once, from memory: the lock itself is gone
            ann.catch_up()
