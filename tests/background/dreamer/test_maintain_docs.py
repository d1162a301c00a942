import json

import pytest
from support.dreaming import NET, counts
from support.past import assert_told, opening, prompt_of
from support.scripted_model import Call, calls

from longthread.background.dreamer.areas import areas_of

TASK = "maintain-docs"
THEIRS = b"\xef\xbb\xbf# Ours\r\n\r\nCaf\xe9, and no last newline"


def write(area, text, quote="def retry_delay(attempt):"):
    evidence = [{"path": "src/net.py", "quote": quote}]
    return Call("write_note", {"area": area, "text": text, "evidence": evidence, "reason": "It is new."})


def documented(dreamer, model, folder_note="Retries, in `src/net.py`."):
    model.play(calls(write(".", "A network library."), write("src", folder_note)), "Done.")
    return dreamer.run(TASK)


@pytest.fixture
def file(dreamer, model, repo):
    path = repo.path / "ARCHITECTURE.md"
    dreamer.use(model, f"[background.tasks.{TASK}]\nwrite_to = {json.dumps([str(path)])}\n")
    return path


def test_notes_open_sessions_and_only_changed_folders_are_looked_at_again(dreamer, model, repo):
    repo.commit({"web/app.js": "start()"})
    dreamer.use(model)
    model.play(calls(write(".", "A library."), write("src", "Retries."), Call("unchanged", {"area": "web"})), "Done.")
    assert counts(dreamer.run(TASK)) == (3, 0, 0)
    assert "- [1] Architecture: A library. (not checked)\n- [2] `src/`: Retries. (not checked)" in opening(dreamer)
    assert repo.git("status", "--porcelain") == ""
    repo.write({"src/net.py": NET + "# not committed"})
    assert all(dreamer.run(task)["items"] == {} for task in (TASK, "curate", "map-memories", "verify-broad"))
    repo.commit()
    documented(dreamer, model)
    assert "Changed since: src/net.py" in prompt_of(model.requests[-1])
    assert "Area web" not in prompt_of(model.requests[-1])
    assert len(dreamer.listed()) == 2


def test_bad_notes_are_refused(dreamer, model):
    bad = {
        "not in this batch": write("lib", "Nothing."),
        "has no src/http.py": write("src", "See `src/http.py`."),
        "not in src/net.py": write("src", "Retries.", quote="def invented():"),
        "1 to 240": write("src", "Long. " * 99),
        "Done.": write(".", "A library."),
    }
    dreamer.use(model)
    model.play(calls(*bad.values()), "Done.")
    assert counts(dreamer.run(TASK, status=1)) == (1, 1, 0)
    assert_told(model.requests[1], *bad)


def test_the_users_wording_stays_and_a_gone_folder_loses_its_note(dreamer, model, repo):
    dreamer.use(model)
    documented(dreamer, model)
    dreamer.cli("memory", "edit", 1, "My own account.")
    repo.git("mv", "src/net.py", "net.py")
    repo.commit()
    assert dreamer.run(TASK)["by_code"] == 1
    assert "My own account." in opening(dreamer)
    assert "Retries" not in opening(dreamer)


@pytest.mark.parametrize("before", [THEIRS, b"", None, b"Top\n<!-- longthread:begin -->\n<!-- longthread:end -->\nEnd"])
def test_an_undo_gives_the_file_back_exactly(dreamer, model, file, before):
    if before is not None:
        file.write_bytes(before)
    run = documented(dreamer, model)["run"]
    assert b"- `src/`: Retries" in file.read_bytes()
    assert opening(dreamer).count("Retries") == 1
    dreamer.cli("dream", "--undo", run)
    assert (file.read_bytes() if file.exists() else None) == before


def test_only_the_marked_section_is_rewritten_until_the_user_edits_it(dreamer, model, repo, file):
    file.write_bytes(THEIRS)
    documented(dreamer, model)
    file.write_bytes(file.read_bytes() + b"After.")
    repo.commit()
    assert dreamer.run(TASK)["items"] == {}
    repo.commit({"src/more.py": "x = 1"})
    documented(dreamer, model, "Sneaky <!-- longthread:end --> text.")
    written = file.read_bytes()
    assert written.startswith(THEIRS)
    assert written.endswith(b"text.\r\n<!-- longthread:end -->\r\nAfter.")
    assert written.count(b"\n") == written.count(b"\r\n")
    file.write_bytes(edited := written.replace(b"Sneaky", b"My"))
    repo.commit({"src/more.py": "x = 2"})
    assert "your edit" in documented(dreamer, model)["scope"]
    assert file.read_bytes() == edited


def test_opting_in_later_needs_no_model_and_a_dry_run_writes_nothing(dreamer, model, file):
    config = dreamer.home.config_file.read_text()
    dreamer.use(model)
    documented(dreamer, model)
    dreamer.home.config_file.write_text(config)
    assert list(dreamer.run(TASK, "--dry-run")["items"]) == [str(file)]
    assert not file.exists()
    assert dreamer.run(TASK)["by_code"] == 1
    assert "A network library." in file.read_text()


def test_broken_marks_and_links_are_named(dreamer, file, repo):
    file.write_text("<!-- longthread:begin -->\nMine.")
    assert "Mend its marks" in dreamer.cli("dream", TASK, status=1).stderr
    file.unlink()
    file.symlink_to(repo.path / "src/net.py")
    assert "is a link" in dreamer.cli("dream", TASK, status=1).stderr


def test_large_folders_are_opened():
    paths = [f"{top}/{part}/{n}.py" for top in ("src/shop", "tests") for part in ("api", "db") for n in range(30)]
    assert areas_of([*paths, ".github/ci.yml", "vendor/x.js"]) == ["src/shop", "src/shop/api", "src/shop/db", "tests"]
