"""Which folders are one project."""

import shutil

import pytest
from sqlalchemy import insert

from longthread.store.projects import register_checkout
from longthread.store.schema import projects


@pytest.fixture
def project_of(database):
    return lambda folder: register_checkout(database, folder).project_id


@pytest.mark.parametrize("original_first", [True, False])
@pytest.mark.parametrize("how", ["worktree", "clone", "shallow", "subfolder"])
def test_every_checkout_of_a_repository(repo, project_of, tmp_path, how, original_first):
    repo.commit({"a": "2"})
    other = repo.path / "src" if how == "subfolder" else tmp_path / "other"
    if how == "worktree":
        repo.git("worktree", "add", other)
    elif how != "subfolder":
        repo.git("clone", *(["--depth=1"] if how == "shallow" else []), repo.path.as_uri(), other)
    first, second = (repo.path, other) if original_first else (other, repo.path)
    assert project_of(first) == project_of(second)


def test_a_shallow_clone_is_known_by_its_origin(repo, project_of, tmp_path, database):
    repo.commit().git("clone", "--depth=1", repo.path.as_uri(), tmp_path / "shallow")
    repo.git("remote", "add", "origin", "git@example.invalid:Team/app.git")
    repo.git("-C", tmp_path / "shallow", "remote", "set-url", "origin", "https://me:hunter2@example.invalid/team/app/")
    assert project_of(tmp_path / "shallow") == project_of(repo.path)
    with database.read() as connection:
        assert "hunter2" not in str(connection.exec_driver_sql("SELECT * FROM project_marks").all())


def test_a_project_lasts_from_plain_folder_to_rewritten_history(project, new_repo, project_of, tmp_path):
    found = {project_of(project)}
    repo = new_repo(project)
    for step in ("status", "commit --allow-empty -m 1", "commit --allow-empty --amend -m 2", "checkout --orphan pages"):
        repo.git(*step.split())
        found.add(project_of(project))
    repo.commit()
    found |= {project_of(project), project_of(project.rename(tmp_path / "moved"))}
    assert len(found) == 1


def test_a_plain_folder_is_followed_when_moved_and_not_when_copied(project, project_of, tmp_path):
    (project / "a.txt").write_text("a")
    original = project_of(project)
    assert project_of(shutil.copytree(project, tmp_path / "copy" / project.name)) != original
    assert project_of(project.rename(tmp_path / "moved")) == original
    project.mkdir()
    assert project_of(project) != original


@pytest.mark.parametrize("committed", [True, False])
def test_a_name_or_a_reused_path_is_not_enough(new_repo, project_of, tmp_path, committed):
    path = new_repo(tmp_path / "a" / "app").commit({"a": "1"}).path
    original = project_of(path)
    shutil.rmtree(path)
    for other in (new_repo(tmp_path / "b" / "app"), new_repo(path)):
        if committed:
            other.commit({"a": "2"})
        assert project_of(other.path) != original


def test_a_repository_keeps_its_project_while_git_is_missing(repo, project_of, monkeypatch):
    original = project_of(repo.path)
    monkeypatch.setenv("PATH", "")
    assert project_of(repo.path / "src") == original


@pytest.mark.sqlite
def test_a_project_from_before_marks_is_kept(repo, project_of, database, tmp_path):
    project_of(tmp_path)
    with database.write() as connection:
        connection.execute(insert(projects).values(id=7, key=f"path:{repo.path}", name="project"))
    assert project_of(repo.path) == 7


def test_nothing_is_written_into_the_repository(repo, memory):
    def snapshot():
        return {file: file.stat().st_mtime_ns for file in repo.path.rglob("*")}

    memory("add", "`retry_delay` doubles.")
    repo.git("mv", "src/net.py", "src/http.py")
    (repo.path / "src/http.py").touch()
    before = snapshot()
    memory("confirm", 1)
    assert (memory.state(), snapshot()) == (("anchored", "src/http.py"), before)
