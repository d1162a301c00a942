"""The real agents: a session that began without longthread is imported, and then goes on through it."""

import base64
import json

import pytest
from slow.agents.drivers import DRIVERS
from slow.agents.harness import open_bench

from longthread.evaluation.simulator import PIXEL

pytestmark = pytest.mark.agents


@pytest.mark.parametrize("name", DRIVERS)
def test_an_imported_session_goes_on_through_the_proxy(name, tmp_path):
    with open_bench(DRIVERS[name], tmp_path, 200_000) as bench:
        driver, sandbox = bench.driver, bench.sandbox
        code, picture = sandbox.project / "lamp.py", sandbox.project / "lamp.png"
        code.write_text("seconds = 5\n")
        picture.write_bytes(base64.b64decode(PIXEL.data))
        steps = [[driver.read(code), driver.read(sandbox.project / "gone.py")], [driver.edit(code, "seconds = 5", "x")]]
        if name != "pi-chat":  # there Pi adds a user message of its own to carry a tool's image
            steps.append([driver.look(picture)])
        bench.run(*driver.start, *driver.alone, "Slow the lamp down.", steps=steps, through_proxy=False)
        (outcome,) = json.loads(sandbox.longthread("import", "--json"))

        bench.resume("Thank you.")
        assert [session["id"] for session in sandbox.sessions()] == [outcome["session"]]
        lines = [json.loads(line) for line in sandbox.longthread("export", outcome["session"]).splitlines()]
        (thanks,) = [line for line in lines if "Thank you." in json.dumps(line["message"])]
        parents, branch = {line["ref"]: line["parent"] for line in lines}, [thanks["ref"]]
        while parents[branch[0]]:
            branch.insert(0, parents[branch[0]])
        assert branch[: outcome["added"]] == [line["ref"] for line in lines[: outcome["added"]]]
        assert [each["status"] for each in json.loads(sandbox.longthread("import", "--json"))] == ["proxied"]
