"""What code keeps of the folded past. Each fold hands its ledger on to the next."""

from msgspec import Struct, field
from msgspec.structs import replace

from longthread.core.actions import Plan, Task
from longthread.core.agents.injected_text import is_notice, is_standing
from longthread.core.folding.blocks import Block
from longthread.core.folding.budget import Budget
from longthread.core.folding.steps import Step
from longthread.core.folding.working_set import WorkingSet
from longthread.core.messages import Context, Entry, Media, Unknown
from longthread.core.text import count_tokens, placeholder, shorten

_QUOTE_FRAME = 18  # tokens
_SHORTENED_WORDS = 200
_HEADING_LENGTH = 300  # characters


class Quote(Struct, frozen=True, array_like=True):
    ref: int
    text: str

    def tokens(self) -> int:
        return _QUOTE_FRAME + count_tokens(self.text)

    def within(self, tokens: int) -> "Quote":
        return Quote(self.ref, shorten(self.text, tokens, self.ref))


class Instruction(Struct, frozen=True, array_like=True):
    """A system message from inside the history. The view repeats it in its own role."""

    ref: int
    identity: int
    tokens: int
    essential: bool  # it holds more than text, such as a tool that was added
    heading: str = ""  # of a long one, by which a new version of it is known


class Ledger(Struct):
    blocks: list[Block] = []
    words: list[Quote] = []
    context: list[Quote] = []
    instructions: list[Instruction] = []
    instructions_left_out: int = 0
    plan: Quote | None = None
    pins: list[Quote] = []
    revision: int = 0  # of the session's controls and summaries, when this was written
    working_set: WorkingSet = field(default_factory=WorkingSet)

    def copy(self) -> "Ledger":
        """One that can be changed. The items of its lists are frozen, and so are shared."""
        lists = {name: list(value) for name in self.__struct_fields__ if isinstance(value := getattr(self, name), list)}
        return replace(self, working_set=self.working_set.copy(), **lists)

    def absorb(self, step: Step, directory: str) -> None:
        message = step.message
        if message.role == "user":
            attached = [placeholder(part.kind, step.ref) for part in message.parts if isinstance(part, Media)]
            if message.text.strip():
                self.words.append(Quote(step.ref, "\n".join([message.text, *attached])))
        for call_id, actions in step.actions.items():
            for action in actions:
                if isinstance(action, Plan):
                    self.plan = Quote(step.call_refs[call_id], action.text)
                elif isinstance(action, Task):
                    self.plan = Quote(step.call_refs[call_id], action.applied_to(self.plan.text if self.plan else ""))
        self.working_set.absorb(step, directory)

    def absorb_instructions(self, entry: Entry, dropped_up_to: int) -> None:
        """A long text renews one that opens alike, but only if the agent itself no longer sends that one."""
        ref, message = entry

        def stays(older: int, heading: str, text: str) -> bool:
            return older > dropped_up_to or not heading or heading != _heading(text)

        essential = any(isinstance(part, Unknown) for part in message.parts)
        if message.role == "system" and (essential or not is_notice(message.text)):
            text = message.text
            self.instructions = [each for each in self.instructions if stays(each.ref, each.heading, text)]
            self.instructions.append(Instruction(ref, message.identity(), message.tokens(), essential, _heading(text)))
        if texts := [part.text for part in message.parts if isinstance(part, Context)]:
            kept = (each for each in self.context if all(stays(each.ref, _heading(each.text), text) for text in texts))
            self.context = [*kept, *(Quote(ref, text) for text in texts)]

    def settle(self, budget: Budget, request_tokens: int | None) -> None:
        """Keep the newest of everything, within its budget.

        `request_tokens` is the room for the last of the user's messages, if that is still the current request.
        """
        request = [self.words.pop().within(request_tokens)] if self.words and request_tokens is not None else []
        self.words = [*_newest_words(self.words, budget.words), *request]
        standing = [each.within(budget.instructions * 9 // 10) for each in self.context if is_standing(each.text)]
        passing = [each for each in self.context if not is_standing(each.text)]
        kept = [*_newest_context(standing, budget.instructions), *_newest_context(passing, budget.context)]
        self.context = sorted(kept, key=lambda quote: quote.ref)
        self.pins = _newest_words(self.pins, budget.pins_kept)
        self._settle_instructions(budget.instructions)
        self.plan = self.plan and self.plan.within(budget.plan)

    def _settle_instructions(self, tokens: int) -> None:
        kept: dict[int, Instruction] = {}
        left_out = set()
        for instruction in reversed(self.instructions):
            if instruction.identity in kept:
                continue
            if instruction.essential or instruction.tokens <= tokens:
                kept[instruction.identity] = instruction
                tokens -= instruction.tokens
            else:
                left_out.add(instruction.identity)
        self.instructions = list(reversed(kept.values()))
        self.instructions_left_out += len(left_out)


def _heading(text: str) -> str:
    """After each compaction an agent sends its long instructions again, a little changed."""
    return text[:_HEADING_LENGTH] if len(text) > 10 * _HEADING_LENGTH else ""


def _newest_words(words: list[Quote], tokens: int) -> list[Quote]:
    kept = []
    for quote in reversed(words):
        if quote.tokens() > tokens:
            quote = quote.within(_SHORTENED_WORDS)
        if quote.tokens() > tokens:
            break
        tokens -= quote.tokens()
        kept.append(quote)
    return kept[::-1]


def _newest_context(context: list[Quote], tokens: int) -> list[Quote]:
    kept: dict[str, Quote] = {}
    for quote in reversed(context):
        if quote.text not in kept and quote.tokens() <= tokens:
            kept[quote.text] = quote
            tokens -= quote.tokens()
    return list(reversed(kept.values()))
