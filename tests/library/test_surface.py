"""The API is released. Whatever has to change here breaks somebody's program, unless it only adds."""

import dataclasses
import inspect
import re
import runpy
import subprocess
import sys
from io import StringIO
from pathlib import Path
from typing import get_args

import pytest
from support.daemon import PATIENCE

import longthread
from longthread.core.dialects import DIALECTS
from longthread.evaluation.simulator import Call, Provider, Reply
from longthread.library import pydantic_ai
from longthread.library.session import DialectName

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples" / "anthropic_agent.py"
MANUAL = (ROOT / "docs" / "library.md").read_text()
SNIPPETS = re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL)

CALLS = [
    'Session(name, project=".", *, recent_work=False)',
    "Session.async_http_client(**options)",
    "Session.call_tool(name, arguments, call_id=None)",
    "Session.catch_up()",
    "Session.http_client(**options)",
    "Session.memories()",
    "Session.prepare(dialect, /, **arguments)",
    "Session.remember(text, *, files=())",
    "Session.search(query, *, kind=None, limit=10)",
    "Session.tools(dialect)",
    "View.record(response)",
    "View.retry(error)",
    "longthread.library.pydantic_ai.toolset(session)",
]
FIELDS = {
    "Hit": ["kind", "session", "ref", "text", "score", "caveat"],
    "Memory": ["id", "text", "state", "files", "checked"],
    "ToolResult": ["text", "is_error", "images"],
}


@pytest.fixture
def provider():
    return Provider()


@pytest.fixture
def sdk_settings(project, upstream, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", upstream.url)
    monkeypatch.setenv("ANTHROPIC_API_KEY", "made-up")


def written(name, function):
    given = inspect.signature(function).parameters.values()
    bare = [each.replace(annotation=each.empty) for each in given if each.name != "self"]
    return name + str(inspect.Signature(bare)).replace("'", '"')


def public(thing):
    return [name for name in dir(thing) if not name.startswith("_")]


def test_the_surface_is_as_released_and_as_documented(session):
    calls = [written("Session", longthread.Session)]
    for kind in longthread.Session, longthread.View:
        calls += (written(f"{kind.__name__}.{name}", getattr(kind, name)) for name in public(kind))
    calls += (written(f"{pydantic_ai.__name__}.{name}", getattr(pydantic_ai, name)) for name in pydantic_ai.__all__)

    assert longthread.__all__ == ["Hit", "Memory", "Session", "ToolResult", "UserError", "View"]
    assert calls == CALLS
    assert public(session) == public(longthread.Session)
    assert public(session.prepare("chat", model="m", messages=[])) == ["arguments", "record", "retry"]
    assert [call for call in CALLS if f"`{call}`" not in MANUAL] == []
    for name, fields in FIELDS.items():
        assert [field.name for field in dataclasses.fields(getattr(longthread, name))] == fields
        assert f"| `{name}` | `{'`, `'.join(fields)}`" in MANUAL


def test_every_dialect_is_served(session):
    assert set(get_args(DialectName)) == set(DIALECTS)
    assert all("ctx_expand" in str(session.tools(name)) for name in DIALECTS)


def test_importing_the_package_loads_nothing_else():
    code = "import sys; before = set(sys.modules); import longthread; print(*sorted(set(sys.modules) - before))"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout

    assert loaded.split() == ["longthread", "longthread.errors"]


@pytest.mark.parametrize("number", range(len(SNIPPETS)))
def test_the_code_in_the_manual_runs(sdk_settings, provider, capsys, number):
    exec(SNIPPETS[number], {})

    assert provider.refusals == []
    assert provider.records or capsys.readouterr().out.count("Releases are cut on Tuesdays.") == 2


def test_the_example_outlives_its_window_and_looks_back(home, sdk_settings, provider, monkeypatch, capsys):
    def script(request):
        if request.last_result:
            return request.last_result
        return Reply("Noted.", (Call("ctx_expand", {"ref": "m3"}),) * ("my second line" in request.text), "Hm.")

    provider.script, provider.model = script, dataclasses.replace(provider.model, window=12_000)
    home.config_file.write_text('[models."claude-opus-5-6"]\nwindow = 12000\n')
    lines = [f"Line {number} says {f'word{number} ' * 500}" for number in range(20)]
    monkeypatch.setattr(sys, "stdin", StringIO("\n\n".join([*lines, "What was my second line?"])))
    runpy.run_path(str(EXAMPLE), run_name="__main__")

    assert provider.refusals == []
    assert lines[1] not in provider.records[-2].text
    assert lines[1] in capsys.readouterr().out
    assert len(EXAMPLE.read_text().splitlines()) < 30


def test_users_code_passes_strict_mypy(tmp_path):
    """The last script proves that the names have their types: an ignore that is not needed is an error."""
    wrong = "import longthread\nlongthread.Session('a').tools('morse')  # type: ignore[arg-type]\n"
    scripts = [tmp_path / f"script_{number}.py" for number in range(len(SNIPPETS) + 1)]
    for script, code in zip(scripts, [*SNIPPETS, wrong], strict=True):
        script.write_text(code)
    command = [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", EXAMPLE, *scripts]
    cache = ["--cache-dir", ROOT / ".mypy_cache" / "library"]
    checked = subprocess.run(command + cache, cwd=tmp_path, capture_output=True, text=True, timeout=10 * PATIENCE)

    assert checked.returncode == 0, checked.stdout
