"""A project to dream about. The dreamer's conftest.py makes the fixtures `repo`, `model` and `dreamer` from it.

first, second = dreamer.remember("One fact.", "Another.")
dreamer.use(model)                                  # without this, no model is picked
model.play(calls(Call("classify", {...})), "Done.")
result = dreamer.run("classify-memories")           # the --json of the real command; status=1 if it is to fail
"""

import json
import re
import subprocess

from click.testing import CliRunner
from support.scripted_model import calls

from longthread.cli import main
from longthread.knowledge.memory.changes import get_memory
from longthread.store.projects import register_checkout

NET = "def retry_delay(attempt):\n    return 2**attempt\n\n\ndef parse_header(line):\n    return line.split(':')\n"


class Repo:
    def __init__(self, path):
        self.path = path
        self.git("init", "-q", "-b", "main")

    def git(self, *arguments):
        done = subprocess.run(["git", *map(str, arguments)], cwd=self.path, check=True, capture_output=True, text=True)
        return done.stdout.strip()

    def write(self, files):
        for name, text in files.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_bytes(text.encode())

    def commit(self, files=None):
        self.write(files or {})
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", "Change the code")
        return self


class Dreamer:
    def __init__(self, home, database, repo):
        self.home, self.database, self.checkout = home, database, register_checkout(database, repo.path)

    def use(self, model, more="", **settings):
        """`settings` go under [background], and `more` is TOML to put after it."""
        self.home.config_file.write_text(model.table(**settings) + more)

    def cli(self, *arguments, stdin=None, status=0):
        result = CliRunner().invoke(main, list(map(str, arguments)), input=stdin, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    def run(self, task, *options, status=0):
        return json.loads(self.cli("dream", task, "--json", *options, status=status).stdout)

    def remember(self, *texts, options=()):
        """Their ids."""
        self.cli("memory", "add", "--stdin", *options, stdin="\n".join(texts))
        ids = {each["text"]: each["id"] for each in self.listed().values()}
        return [ids[text] for text in texts]

    def listed(self):
        return {each["id"]: each for each in json.loads(self.cli("memory", "list", "--all", "--json").stdout)}

    def memory(self, memory_id):
        return get_memory(self.database, self.checkout, memory_id)


def counts(result):
    return result["done"], result["failed"], result["left"]


def asked_ids(request):
    """The memories of a request's batch."""
    prompt = next(part.text for part in request.parts if part.role == "user")
    return [int(each) for each in re.findall(r"^Memory (\d+)", prompt, re.MULTILINE)]


def tool_results(request):
    return [part.text for part in request.parts if part.kind == "result"]


def deciding(call_for):
    """A step that answers each batch with `call_for(id)` for all its memories, and then stops."""
    return lambda request: "Done." if tool_results(request) else calls(*map(call_for, asked_ids(request)))
