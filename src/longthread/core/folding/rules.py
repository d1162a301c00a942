"""Choosing what stays of the agent's own text: skills, project rules and passing notices."""

from collections.abc import Sequence

from longthread.core.actions import FileAction, Read
from longthread.core.folding.budget import Budget
from longthread.core.folding.conversation import Quote
from longthread.core.folding.steps import Step

_STUB = 80  # tokens; enough to tell what a text was, and where it is
_SKILL_FILE = "The skill in "


def with_skill_files(context: list[Quote], step: Step) -> list[Quote]:
    """Some agents have no tool for skills, and the model reads the file. One that it then changes is work."""
    for action in (action for actions in step.actions.values() for action in actions):
        if not (isinstance(action, FileAction) and action.path.endswith("/SKILL.md")):
            continue
        heading = f"{_SKILL_FILE}{action.path}, as you read it:\n"
        others = [quote for quote in context if not quote.text.startswith(heading)]
        if not isinstance(action, Read):
            context = others
        elif action.start == 1 and not any(
            action.path in quote.text[:300] for quote in others if quote.voice == "rules"
        ):
            more = [] if action.whole else ["[longthread: the file may go on]"]
            context = [*others, Quote(step.ref, heading + "\n".join([*action.lines, *more]), "rules")]
    return context


def select_context(context: Sequence[Quote], words: Sequence[Quote], budget: Budget) -> list[Quote]:
    """Rules that get no room keep a stub. So does a skill file once the user has made two more requests."""
    requests = [quote.ref for quote in words if quote.voice == "user"]
    in_use_since = requests[-2] if len(requests) > 1 else 0
    rules = [
        quote.within(
            _STUB if quote.text.startswith(_SKILL_FILE) and quote.ref < in_use_since else budget.instructions * 9 // 10
        )
        for quote in context
        if quote.voice == "rules"
    ]
    kept = _newest(rules, budget.instructions)
    texts = {quote.text for quote in kept}
    stubs = _newest([quote.within(_STUB) for quote in rules if quote.text not in texts], budget.instructions // 10)
    notices = [quote.within(budget.context // 2) for quote in context if quote.voice != "rules"]
    return sorted([*kept, *stubs, *_newest(notices, budget.context)], key=lambda quote: quote.ref)


def _newest(context: Sequence[Quote], tokens: int) -> list[Quote]:
    kept: dict[str, Quote] = {}
    for quote in reversed(context):
        if quote.text not in kept and quote.tokens() <= tokens:
            kept[quote.text] = quote
            tokens -= quote.tokens()
    return list(reversed(kept.values()))
