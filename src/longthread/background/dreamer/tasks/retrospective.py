"""Learning rules from the places where the user corrected the agent."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from longthread.background.dreamer.corrections import Correction, corrections_in
from longthread.background.dreamer.learning import learn
from longthread.background.dreamer.likeness import Likeness, names_missing, share_found
from longthread.background.dreamer.report import DreamReport
from longthread.background.dreamer.task import Item, Task
from longthread.background.llm import Refusal
from longthread.core.refs import ref_name
from longthread.core.text import one_line
from longthread.errors import UserError
from longthread.knowledge.memory.standing import active_memories
from longthread.redaction import redact
from longthread.store import journal
from longthread.store.memories import Memory
from longthread.store.sessions import find_session, list_sessions

_ENOUGH = 200  # corrections; further sessions wait for the next run
_MOST_KNOWN = 20
_SHORTEST_QUOTE, _LONGEST_RULE = 8, 400
_SHARE_OF_WORDS = 0.6
_IMPORTANCE = 4
_BAN = re.compile(r"\b(?:never|do not|don['\u2019]?t(?! forget)|stop)\b", re.IGNORECASE)
_NEGATION = re.compile(r"\b(?:no|not|never|avoid|without|stop|instead|rather)\b|n['\u2019]t\b", re.IGNORECASE)


@dataclass(frozen=True)
class Rule:
    """One sentence that stands alone, and the user's exact words on which it rests."""

    text: str
    quote: str


class Retrospective(Task[Correction]):
    """The cursor holds, for each session, the ref up to which nothing is left to decide."""

    largest_batch = 20
    reads_repository = False

    def items(self) -> list[Item[Correction]]:
        self.scope = "places where you may have corrected the agent"
        # In a subagent's session, a model plays the user's part.
        sessions = [each for each in list_sessions(self.database, self.checkout.project_id) if "/" not in each.hint]
        earlier = json.loads(self.cursor or "{}")
        self._read: dict[str, int] = {session.id: earlier.get(session.id, 0) for session in sessions}
        self._found: dict[str, Item[Correction]] = {}
        for session_id, through in self._read.items():
            if len(self._found) < _ENOUGH and journal.newest_ref(self.database, session_id) > through:
                tree = journal.load_tree(self.database, session_id)
                found = corrections_in(self.database, session_id, tree, through)
                items = self.fresh(Item(each.key, each, "", redact(each.words)) for each in found)
                self._found |= {item.key: item for item in items}
                self._read[session_id] = tree.newest
        return list(self._found.values())

    def finish(self, result: DreamReport) -> None:
        for source in (item.subject.source for key, item in self._found.items() if key not in self.decided):
            self._read[source.session] = min(self._read[source.session], source.ref - 1)
        self.move_cursor(json.dumps(self._read))

    def preface(self, batch: Sequence[Item[Correction]]) -> str:
        known = [memory.text for memory in active_memories(self.database, self.checkout)]
        near = Likeness(known).nearest([item.title for item in batch], known, str, _MOST_KNOWN)
        return "\n".join(f"Known already: {text}" for text in near)

    def describe(self, item: Item[Correction]) -> str:
        # As JSON, so that nothing in the agent's text can pose as the user's line.
        voices = {"agent": redact(item.subject.provocation), "user": item.title}
        return f"Exchange {item.key}: {json.dumps(voices, ensure_ascii=False)}"

    def tools(self) -> list[Callable[..., object]]:
        return [self.learn_rules, self.dismiss]

    def learn_rules(self, id: str, rules: list[Rule]) -> None:
        """The user's words in this exchange give these standing rules. Usually there is one."""
        correction = self.subject(id)
        source = correction.source
        if not rules:
            raise Refusal("Give a rule, or call dismiss.")
        for rule in rules:
            _check(rule, redact(correction.words))
        with self.decide(id) as decision:
            if not find_session(self.database, source.session):
                raise UserError("That session has been forgotten. Dismiss the exchange.")
            for rule in rules:
                new = Memory(
                    project_id=self.checkout.project_id, text=rule.text, importance=_IMPORTANCE, sources=(source,)
                )
                where = f"{source.session} {ref_name(source.ref)}"
                learn(self, decision, new, f'in {where} you said "{one_line(rule.quote, 300)}"')

    def dismiss(self, ids: list[str]) -> None:
        """These exchanges teach nothing that lasts, or nothing new."""
        with self.decide(*ids):
            pass


def _check(rule: Rule, words: str) -> None:
    """A true quote proves little if the rule beside it says something else."""
    quote = _plain(rule.quote)
    if len(quote) < _SHORTEST_QUOTE or quote not in _plain(words):
        raise Refusal("That quote is not in the user's own words, or is too short. Copy a whole phrase of theirs.")
    if len(rule.text) > _LONGEST_RULE:
        raise Refusal(f"Keep a rule to {_LONGEST_RULE} characters.")
    if invented := names_missing(rule.text, words):
        raise Refusal(f"The user did not say {', '.join(invented)}. Keep to their words.")
    if share_found(rule.text, words) < _SHARE_OF_WORDS:
        raise Refusal("The rule strays from what the user said. Keep to their words.")
    sentence = next((each for each in re.split(r"(?<=[.!?;])\s|\n", words) if quote in _plain(each)), quote)
    if _BAN.search(sentence) and not _NEGATION.search(rule.text):
        raise Refusal("The user forbade something there, and the rule does not.")
    if _BAN.search(rule.text) and not _NEGATION.search(words) and not _BAN.search(words):
        raise Refusal("The rule forbids something, and the user did not.")


def _plain(text: str) -> str:
    return " ".join(text.lower().replace("\u2019", "'").split()).strip(" .")
