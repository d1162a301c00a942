"""What code keeps of the task when its messages are folded."""

import re

import pytest

from longthread.engine.tools.controls import pin_text
from longthread.evaluation.simulator import PIXEL, Call, Reply, Result, System, User, conversation
from longthread.knowledge.history.branch import Branch

START = [User("Start."), Reply("Yes.")]


def rules(subject, count):
    return "".join(f"Rule {number} about {subject} holds.\n" for number in range(count))


def work(rounds=30):
    """One long tool loop."""
    for number in range(rounds):
        yield Reply(calls=(Call("bash", {"command": "make"}, f"c{number}"),))
        yield Result(f"c{number}", "".join(f"step {number}.{line} of the build\n" for line in range(200)))
    yield Reply("Done.")


def test_pins_that_were_accepted_stay_whole_beside_a_large_prompt(rig):
    client = rig.play(rig.client(system=rules("the agent", 350)), START)
    pins = [rules("ports", 240), *(f"Pin {number}." for number in range(30))]
    for text in pins:
        pin_text(Branch.used_last(rig.database, rig.sessions()[0]), text)
    rig.play(client, [User("Go."), *work(10)])
    assert all(text in rig.last.text for text in pins)
    assert not rig.provider.refusals


@pytest.mark.parametrize("wrap", [System, lambda text: User(f"# AGENTS.md instructions\n{text}")])
def test_two_long_instructions_that_open_alike_both_stay(make_rig, wrap):
    rig = make_rig(window=40_000)
    first, second = (wrap(rules("all", 130) + rule) for rule in ("Never push.", "Use tabs."))
    rig.play(rig.client(), [*START, User("One."), first, Reply("Yes."), User("Two."), second, *work()])
    assert "Never push." in rig.last.text
    assert "Use tabs." in rig.last.text


def test_a_request_that_was_cut_does_not_take_the_earlier_ones_with_it(rig):
    earlier, giant = rules("style", 10), "word " * 40_000
    rig.play(rig.client(), [User(earlier), Reply("Yes."), User(giant), Reply("Long."), User("Go."), *work(10)])
    assert earlier in rig.last.text
    start, gap, end = re.search(
        r'<longthread-user ref="m00003">(.*?)\n\[longthread: ([\d,]+) [^\n]*\n(.*?)<', rig.last.text
    ).groups()
    assert len(start) + int(gap.replace(",", "")) + len(end) == len(giant)


@pytest.mark.parametrize(
    "form",
    [
        "<system-reminder>One.</system-reminder>\n{}<system-reminder>Two.</system-reminder>",
        "Well.\n<system-reminder>One.</system-reminder>\n{}\n<system-reminder>Two.</system-reminder>",
        '<skill name="port">\n{}</skill>',
    ],
    ids=["between reminders", "after a reminder", "skill"],
)
def test_a_request_among_the_agents_tags_stays(rig, form):
    rig.play(rig.client(), [*START, User(form.format(rules("porting", 80))), *work(15)])
    assert rig.causes()
    assert rules("porting", 80) in rig.last.text


def test_project_rules_that_do_not_fit_show_their_gap(rig):
    rig.play(rig.client(), [*START, User(f"# AGENTS.md instructions\n{rules('all', 600)}"), User("Go."), *work(10)])
    assert "Rule 0 about all" in rig.last.text
    assert "characters left out; original in m00003]" in rig.last.text


@pytest.mark.parametrize(
    "caption",
    ["image(s) from tool result", "image(s) from the tool result(s) above", "image from computer tool result"],
)
def test_a_tools_image_in_a_user_message_is_not_the_current_request(rig, caption):
    request, (call, result, *rest) = rules("the task", 250), work(10)
    rig.play(rig.client("chat"), [User(request), call, result, User(f"Attached {caption}:", (PIXEL,)), *rest])
    assert request in rig.last.text


def test_a_call_that_names_a_cache_mark_lends_us_none(rig):
    call = Call("api", {"cache_control": {"max_age": 5}}, "odd")
    rig.play(rig.client(), [*conversation(1, 30), User("Go."), Reply(calls=(call,)), Result("odd", "ok"), Reply("Hm.")])
    assert rig.last.body.count(b"max_age") == 1
