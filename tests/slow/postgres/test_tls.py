"""TLS between a member and the database, set up as docs/teams.md says."""

import pytest
import trustme
from support.postgres import MEMBER, Postgres
from support.rig import Rig

from longthread.errors import UserError
from longthread.evaluation.simulator import conversation
from longthread.store.connect import open_database
from longthread.store.team import add_token

pytestmark = pytest.mark.postgres


def test_a_session_goes_over_tls_and_only_to_the_right_server(postgres, tmp_path, monkeypatch):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(ours := tmp_path / "ours.pem")
    trustme.CA().cert_pem.write_to_path(another := tmp_path / "another.pem")
    with Postgres(postgres.programs) as server:
        name = server.new_database()
        with open_database(server.url(name)) as database:
            token = add_token(database, "ann")
        server.demand_tls(authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.bytes().decode())
        url = server.url(name, MEMBER)

        with pytest.raises(UserError, match="no encryption"):
            open_database(f"{url}?sslmode=disable", token=token)
        with pytest.raises(UserError, match="certificate verify failed"):
            open_database(f"{url}?sslmode=verify-full&sslrootcert={another}", token=token)

        monkeypatch.setenv("LONGTHREAD_STORE__URL", f"{url}?sslmode=verify-full&sslrootcert={ours}")
        monkeypatch.setenv("LONGTHREAD_TEAM_TOKEN", token)
        with Rig(tmp_path) as rig:
            client = rig.play(rig.client(), conversation(1, 3))
            server.restart()
            rig.play(client, conversation(2, 3))
            assert rig.status().requests == len(rig.provider.records)
            assert not rig.engine.problems.unsaved
