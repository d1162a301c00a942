"""`search --all-projects`."""

from support.daemon import cli

from longthread.store.projects import register_checkout


def test_other_projects_are_searched_only_on_request_and_the_best_match_leads(rig, chat, find, tmp_path):
    here = chat("here", "The invoice page is slow.", "Noted.")
    (other := tmp_path / "billing").mkdir()
    rig.checkout = register_checkout(rig.database, other)
    there = chat("there", "Rounding of each invoice happens in cents.", "Noted.")
    cli("memory", "add", "--scope", "user", "I dislike rounding.")
    assert there not in [hit["session"] for hit in find("invoice rounding")]
    best, *others = find("invoice rounding", "--all-projects")
    assert (best["session"], best["project"]) == (there, "billing")
    assert sorted(hit["session"] or "memory" for hit in others) == sorted([here, "memory"])
    assert f"billing: {there}" in cli("search", "--all-projects", "cents")
