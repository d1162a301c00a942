import pytest

from longthread.knowledge.search.upkeep import catch_up


@pytest.mark.sqlite  # it reads the index's files
def test_private_text_stays_in_its_sessions_journal_and_view(story, model):
    story.tasks(1, ask="<private>The buyer is Platypus.", output="<private>Platypus</private>")
    story.tasks(3, ask="It is <private>for Platypus</private> and urgent.")
    assert "for Platypus" in story.fold()
    story.update()
    catch_up(story.home, story.database, story.checkout.project_id, 60)
    index = b"".join(file.read_bytes() for file in (story.home.data / "search").iterdir())
    for elsewhere in (str(model.requests), str(index)):
        assert "urgent" in elsewhere
        assert "platypus" not in elsewhere.lower()
    assert story.session.title == "Do task 1. [private]"
