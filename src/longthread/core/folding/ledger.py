"""What code keeps of the folded past. Each fold hands its ledger on to the next."""

from collections.abc import Iterable
from dataclasses import replace as with_fields

from msgspec import Struct, field
from msgspec.structs import replace

from longthread.core.actions import Plan, Task
from longthread.core.agents.injected_text import is_notice, is_standing
from longthread.core.agents.traffic import Ended, Said, Started
from longthread.core.agents.voices import events_of
from longthread.core.folding import conversation
from longthread.core.folding.blocks import Block
from longthread.core.folding.budget import Budget
from longthread.core.folding.carried import Carried
from longthread.core.folding.controls import Summary
from longthread.core.folding.conversation import Quote
from longthread.core.folding.rules import select_context, with_skill_files
from longthread.core.folding.steps import Step
from longthread.core.folding.working_set import WorkingSet
from longthread.core.messages import Context, Entry, Media, Message, Text, Unknown
from longthread.core.text import count_tokens, one_line, placeholder

VERSION = 1  # ledgers of version 0 hold none of the conversation but the user's messages

_HEADING_LENGTH = 300  # characters
_LONG_REMARK = 600  # characters; from here on, text ahead of a tool call is an answer in all but name
_MOST_JOBS = 12


class Job(Struct, frozen=True, array_like=True):
    """Work that was started in the background, and whose end has not been seen."""

    ref: int
    id: str
    what: str


class Instruction(Struct, frozen=True, array_like=True):
    """A system message from inside the history. The view repeats it in its own role."""

    ref: int
    identity: int
    tokens: int
    essential: bool  # it holds more than text, such as a tool that was added
    heading: str = ""  # of a long one, by which a new version of it is known


class Ledger(Struct):
    blocks: list[Block] = []
    words: list[Quote] = []  # the conversation
    remarks: list[Quote] = []
    context: list[Quote] = []  # the agent's rules and notices
    summaries: list[Summary] = []  # by the user or the agent, inside blocks that have merged
    jobs: list[Job] = []
    focus: Quote | None = None  # what was asked of the last compaction
    agreed_plan: Quote | None = None
    version: int = 0
    instructions: list[Instruction] = []
    instructions_left_out: int = 0
    carried: Carried = field(default_factory=Carried)
    plan: Quote | None = None  # the to-do list
    pins: list[Quote] = []
    revision: int = 0  # of the session's controls and summaries, when this was written
    working_set: WorkingSet = field(default_factory=WorkingSet)

    def copy(self) -> "Ledger":
        """A copy that can be changed. The items of its lists are frozen, and so are shared."""
        lists = {name: list(value) for name in self.__struct_fields__ if isinstance(value := getattr(self, name), list)}
        return replace(self, working_set=self.working_set.copy(), **lists)

    def absorb(self, step: Step, directory: str) -> None:
        for call_id, actions in step.actions.items():
            for action in actions:
                if isinstance(action, Plan) and not step.says("approved-plan", "remark"):
                    self.plan = Quote(step.call_refs[call_id], action.text)
                elif isinstance(action, Task):
                    self.plan = Quote(step.call_refs[call_id], action.applied_to(self.plan.text if self.plan else ""))
        self.working_set.absorb(step, directory)

    def hear(self, step: Step, *, in_opening: bool, dropped_up_to: int) -> None:
        """Take in what a step adds to the conversation. A view takes the opening's context from each request."""
        message = step.message
        renewed = [part.text for part in message.parts if in_opening and isinstance(part, Context)]
        attached = [placeholder(part.kind, step.ref) for part in message.parts if isinstance(part, Media)]
        self.context = with_skill_files(self.context, step)
        if self.remarks and step.says("user", "question", "event"):
            self._keep_last_remark()
        for event in step.events:
            match event:
                case Started() | Ended():
                    self._track_job(event, step.ref)
                case Said(_, text) if text in renewed:
                    pass
                case Said("rules" | "notice" as voice, text):
                    self._add_context(Quote(step.ref, text, voice), dropped_up_to)
                case Said("approved-plan" | "proposed-plan" as voice, text):
                    ref = min(step.call_refs.values(), default=step.ref) if text not in _results(step) else step.ref
                    self.agreed_plan = Quote(ref, text, voice)
                case Said("remark", text) if len(text) < _LONG_REMARK:
                    self.remarks.append(Quote(step.ref, text, "remark"))
                case Said("user", text):
                    last = self.words[-1] if self.words else None
                    before = [self.words.pop().text] if last and (last.ref, last.voice) == (step.ref, "user") else []
                    self.words.append(Quote(step.ref, "\n".join([*before, text, *attached])))
                    attached = []
                case Said(voice, text):
                    self.words.append(Quote(step.ref, text, voice))
                    if voice == "answer":  # it sums up the remarks that led to it
                        self.remarks = []
        if attached and message.role == "user" and not message.results and len(attached) == len(message.parts):
            self.words.append(Quote(step.ref, "\n".join(attached), "unsure"))

    def _track_job(self, event: Started | Ended, ref: int) -> None:
        self.jobs = [job for job in self.jobs if job.id != event.id]
        if isinstance(event, Started):
            self.jobs = [*self.jobs, Job(ref, event.id, one_line(event.what, 400))][-_MOST_JOBS:]

    def _keep_last_remark(self) -> None:
        """What the model said just before the user spoke is what they reply to."""
        if self.remarks and not (self.words and self.words[-1].ref > self.remarks[-1].ref):
            self.words.append(self.remarks.pop())

    def forget_conversation(self, since: int) -> None:
        """Prepare a ledger of version 0 to hear the steps from `since` on again."""
        older = (quote for quote in self.words if quote.ref < since)
        self.words = [
            Quote(quote.ref, event.text, event.voice)
            for quote in older
            for event in events_of(Message("user", (Text(quote.text),)), {})
            if isinstance(event, Said) and event.voice in ("user", "unsure", "command")
        ]
        self.context = [
            replace(quote, voice="rules" if is_standing(quote.text) else "notice")
            for quote in self.context
            if quote.ref < since
        ]

    def drop_agents_own(self, through: int) -> None:
        """What an earlier agent's program told its model, such as its tools and permissions, is false for the next."""
        self.instructions = [each for each in self.instructions if each.ref > through]
        self.context = [quote for quote in self.context if quote.ref > through or quote.voice == "rules"]
        if parts := [part for part in self.carried.parts if part.ref <= through]:
            self.carried = self.carried.without(parts)

    def keep_summaries(self, summaries: Iterable[Summary], tokens: int) -> None:
        """Keep the newest summaries by the user or the agent whole, within `tokens`. The user's come first."""
        kept: list[Summary] = []
        written = (each for each in {*self.summaries, *summaries} if each.author != "historian")
        for summary in sorted(written, key=lambda each: -each.number):
            covering = (each for each in kept if each.first <= summary.first and summary.last <= each.last)
            if not any(
                each.span == summary.span or summary.author == "agent" or each.author == "user" for each in covering
            ):
                kept.append(summary)
        shown = [block.summary for block in self.blocks]
        self.summaries = []
        for summary in sorted(kept, key=lambda each: each.author != "user"):
            if summary not in shown and (size := count_tokens(summary.text) + 25) <= tokens:
                self.summaries.append(summary)
                tokens -= size

    def absorb_rewritten(self, entry: Entry) -> None:
        """The agent's new version of an old message may hold new instructions."""
        self.absorb_instructions(entry, dropped_up_to=entry.ref - 1)
        for part in entry.message.parts:
            if isinstance(part, Context):
                self._add_context(
                    Quote(entry.ref, part.text, "rules" if is_standing(part.text) else "notice"), entry.ref - 1
                )

    def _add_context(self, quote: Quote, dropped_up_to: int) -> None:
        if heading := _heading(quote.text):
            self.context = [each for each in self.context if each.ref > dropped_up_to or _heading(each.text) != heading]
        self.context.append(quote)

    def absorb_instructions(self, entry: Entry, dropped_up_to: int) -> None:
        """A long text renews one that opens alike, but only if the agent itself no longer sends that one."""
        ref, message = entry

        def stays(older: int, heading: str, text: str) -> bool:
            return older > dropped_up_to or not heading or heading != _heading(text)

        essential = any(isinstance(part, Unknown) for part in message.parts)
        if message.role == "system" and (essential or not is_notice(message.text)):
            text = message.text
            self.instructions = [each for each in self.instructions if stays(each.ref, each.heading, text)]
            # Of those with one slot, such as the provider's summaries, only the newest stays.
            slot = next((part.slot for part in message.parts if isinstance(part, Unknown)), "")
            identity = (Message("system", (Text(slot),)) if slot else message).identity()
            self.instructions.append(Instruction(ref, identity, message.tokens(), essential, _heading(text)))

    def settle(self, budget: Budget, *, asked_in_tail: bool) -> None:
        """Keep the newest of everything, within its budget."""
        request = [] if asked_in_tail else conversation.current_request(self.words)
        for at in request:
            self.words[at] = _as_request(self.words[at], budget)
        # Beside a very long request, the rest shares what that leaves.
        rest = with_fields(
            budget, room=max(budget.room - sum(self.words[at].tokens() for at in request), budget.room // 4)
        )
        merged_through = max((block.last for block in self.blocks if block.children), default=0)
        chosen = conversation.select(self.words, request, rest.conversation, rest.thread)
        self.words = [quote for quote in chosen if not quote.is_line or quote.ref > merged_through]
        self.remarks = conversation.newest(self.remarks, rest.remarks)
        self.agreed_plan = self.agreed_plan and self.agreed_plan.within(budget.agreed_plan)
        self.context = select_context(self.context, self.words, budget)
        self.pins = conversation.newest(self.pins, budget.pins_kept)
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
    """The start by which an instruction is recognised.

    After a compaction, agents send theirs again slightly changed.
    """
    return text[:_HEADING_LENGTH] if len(text) > 10 * _HEADING_LENGTH else ""


def _results(step: Step) -> str:
    return "\n".join(result.text for result in step.message.results)


def _as_request(quote: Quote, budget: Budget) -> Quote:
    """The current request is not cut on a close estimate: the provider may well take it."""
    cannot_fit = not budget.is_assumed and quote.tokens() > budget.room * 3 // 2
    return quote.within(budget.room // 2) if budget.refused or cannot_fit else quote
