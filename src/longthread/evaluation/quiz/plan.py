"""What an evaluation would do and cost, found by a rehearsal that spends nothing."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date

from longthread.agents.readers import Transcript
from longthread.config.config import Config, load_config
from longthread.config.home import Home
from longthread.config.model_catalog import model_facts
from longthread.core.text import count_tokens
from longthread.errors import UserError
from longthread.evaluation.quiz.examiner import ROLE, TASK
from longthread.evaluation.quiz.facts import Passage, draw_passages
from longthread.evaluation.replay.compare import compare_contexts
from longthread.evaluation.replay.historian import model_id, simulated_historian
from longthread.evaluation.simulator import Reply
from longthread.store.database import Database
from longthread.store.runs import Spend, day_total

DIALECT = "anthropic"

_USABLE_WINDOW = 0.7  # of the examiner's: its tokens are smaller than the simulator's, and it has to answer too
_SUMMARY = "word " * 1_500  # as long as compaction.txt allows
_TOKENS_A_FACT = 100  # of output: its question and three answers


@dataclass(frozen=True)
class Plan:
    transcript: Transcript
    model: str
    window: int
    passages: list[Passage]
    likely: Spend

    def describe(self) -> str:
        price = f"about ${self.likely.dollars:.2f}" if self.likely.dollars else "at no price that longthread knows"
        return (
            f"This sends the transcript, with secrets redacted, to {self.model}: "
            f"about {round(self.likely.tokens, -3):,} tokens, {price}."
        )


def make_plan(
    home: Home,
    database: Database,
    transcript: Transcript,
    facts: int,
    window: int | None,
    on_progress: Callable[[int, int], None],
) -> Plan:
    config = load_config(home.config_file)
    if not (models := [choice.model or "" for choice in config.background.plan(ROLE, TASK).models]):
        raise UserError(f"An evaluation needs a real model. Set model under [background] in {home.config_file}.")
    window = _window(config, transcript, models, window)
    prompts: list[str] = []

    def summarise(text: str) -> str:
        prompts.append(text)
        return _SUMMARY[: window // 4]

    with simulated_historian(home, priced=False) as historian:
        played = compare_contexts(transcript, DIALECT, window, on_progress, historian, summarise)
    if played.own.refused or played.ours.refused:
        raise UserError(f"Part of this transcript does not fit a window of {window:,} tokens. Try a larger --window.")
    if not prompts:
        raise UserError(
            f"In a window of {window:,} tokens the agent would never compact this session, which reaches "
            f"{played.own.peak_tokens:,}. Pick a longer one, or give a smaller --window."
        )
    turns = [turn for _, turn in transcript.events]
    last_reply = max(at for at, turn in enumerate(turns) if isinstance(turn, Reply))
    passages = draw_passages(turns[:last_reply], facts)  # neither context holds more

    read = [*prompts, played.own.context, played.ours.context, *(passage.text for passage in passages)]
    written = len(prompts) * count_tokens(_SUMMARY) + len(passages) * _TOKENS_A_FACT
    work = historian.work
    likely = _priced(config, models[0], sum(map(count_tokens, read)) + work.input_tokens, written + work.output_tokens)
    _check_cap(config, database, likely)
    return Plan(transcript, models[0], window, passages, likely)


def _window(config: Config, transcript: Transcript, models: list[str], given: int | None) -> int:
    most = int(min(model_facts(config, model_id(model)).window for model in models) * _USABLE_WINDOW)
    if given and given > most:
        raise UserError(f"The background model cannot read contexts of that size. Give a --window of at most {most:,}.")
    return given or min(model_facts(config, transcript.model).window, most)


def _priced(config: Config, model: str, input_tokens: int, output_tokens: int) -> Spend:
    facts = model_facts(config, model_id(model))
    dollars = (input_tokens + output_tokens * facts.prices.output) * (facts.dollars_per_token or 0)
    return Spend(input_tokens, output_tokens, dollars)


def _check_cap(config: Config, database: Database, likely: Spend) -> None:
    """Each request is held to the cap anyway. This saves paying for half an evaluation."""
    spent, cap = day_total(database, date.today().isoformat()), config.background
    tokens, dollars = max(cap.daily_tokens - spent.tokens, 0), max(cap.daily_dollars - spent.dollars, 0)
    if likely.tokens > tokens or likely.dollars > dollars:
        raise UserError(
            f"The evaluation needs about {likely.tokens:,} tokens and ${likely.dollars:.2f}, and today's cap leaves "
            f"{tokens:,} and ${dollars:.2f}. Raise daily_tokens or daily_dollars under [background]."
        )
