"""The `[background]` table: which model does which work, and within what limits."""

import re
from dataclasses import dataclass
from typing import Annotated, Literal

from msgspec import Meta, Struct

from longthread.config.keys import about
from longthread.config.urls import check_url

Role = Literal["historian", "sidekick", "dreamer"]
Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]
_Seconds = Annotated[float, Meta(gt=0, le=86_400)]

_PROVIDERS = ("anthropic", "openai", "openai-chat", "google")
_AGENTS = ("claude", "codex", "opencode", "pi")
_MODEL = re.compile(rf"(?:{'|'.join(_PROVIDERS)}):[^\s-]\S*|agent:(?:{'|'.join(_AGENTS)})(?::[^\s-]\S*)?")


class ModelChoice(Struct, forbid_unknown_fields=True, frozen=True):
    model: Annotated[
        str | None,
        about("`anthropic:ID`, `openai:ID`, `openai-chat:ID`, `google:ID`, `agent:NAME` or `agent:NAME:ID`."),
    ] = None
    url: Annotated[str | None, about("The base URL, if it is not the vendor's.")] = None
    key_env: Annotated[str | None, about("The name of the environment variable that holds the key.")] = None
    effort: Annotated[Effort | None, about("How much the model reasons. Without it, the model's own default.")] = None

    def __post_init__(self) -> None:
        if self.model is not None and not (_MODEL.fullmatch(self.model) and self.model.isprintable()):
            forms = [f"{name}:ID" for name in _PROVIDERS] + [f"agent:{name}" for name in _AGENTS]
            raise ValueError(f"model must be one of {', '.join(forms)}, not {self.model!r}")
        if self.url is not None:
            check_url(self.url)
        # The value is not quoted, since the usual mistake is to paste the key here.
        if self.key_env is not None and not re.fullmatch(r"[A-Za-z_]\w*", self.key_env, re.ASCII):
            raise ValueError("key_env must be the name of an environment variable, not the key itself")
        if self.kind == "agent" and (self.url or self.key_env):
            raise ValueError("an agent uses its own login, so it takes no url or key_env")

    @property
    def kind(self) -> str:
        return (self.model or "").partition(":")[0]

    def over(self, base: "ModelChoice") -> "ModelChoice":
        """Fill the gaps from `base`. A url stays with its kind of provider, and a key with its url."""
        alike = not (self.model and base.model) or self.kind == base.kind
        url = self.url or (base.url if alike else None)
        key_env = self.key_env or (base.key_env if alike and url == base.url else None)
        model = self.model or base.model
        if model and model.startswith("agent:"):
            url = key_env = None
        return ModelChoice(model, url, key_env, self.effort or base.effort)


class Overrides(ModelChoice, frozen=True):
    fallbacks: Annotated[
        tuple[str | ModelChoice, ...] | None,
        about("Models to try next, in order: names, or tables of model, url, key_env and effort."),
    ] = None
    idle_timeout: Annotated[
        _Seconds | None, about("Seconds without output after which a model gives way. Without it, 90.")
    ] = None
    timeout: Annotated[
        _Seconds | None, about("Seconds for a run. Without it: historian 600, sidekick 60, dreamer 1,200.")
    ] = None
    token_budget: Annotated[
        Annotated[int, Meta(ge=1_000, le=1_000_000_000)] | None,
        about("Tokens for a run. Without it: historian 400,000, sidekick 150,000, dreamer 1,000,000."),
    ] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if not all(_as_choice(each).model for each in self.fallbacks or ()):
            raise ValueError("each fallback must name a model")


class DreamerOverrides(Overrides, frozen=True):
    enabled: Annotated[
        bool | None, about("Whether it runs by the schedule. `longthread dream TASK` runs either way.")
    ] = None
    batch_floor: Annotated[_Seconds | None, about("The least seconds that a batch is given. Without it, 240.")] = None


class TaskOverrides(DreamerOverrides, frozen=True):
    schedule: Annotated[str | None, about("When the task runs: a cron expression, by the local clock.")] = None
    write_to: Annotated[
        tuple[str, ...], about("For `maintain-docs`: the full paths of the files that it may write.")
    ] = ()


@dataclass(frozen=True)
class Plan:
    """What holds for one task, after all overrides."""

    models: tuple[ModelChoice, ...]  # in the order in which they are tried; empty until the user picks one
    idle_timeout: float
    timeout: float
    token_budget: int


USUAL_DOLLARS, MOST_DOLLARS = 2.0, 1e6  # a day
_IDLE_TIMEOUT = 90.0
_TIMEOUT_AND_BUDGET = {"historian": (600.0, 400_000), "sidekick": (60.0, 150_000), "dreamer": (1_200.0, 1_000_000)}


class BackgroundSettings(Overrides, frozen=True):
    daily_dollars: Annotated[
        float, Meta(ge=0, le=MOST_DOLLARS), about("The cap in dollars for all runs of a day, in all projects.")
    ] = USUAL_DOLLARS
    daily_tokens: Annotated[
        int, Meta(ge=0, le=10**12), about("The cap in tokens for all runs of a day, in all projects.")
    ] = 5_000_000
    historian: Annotated[Overrides, about("Overrides for summaries.")] = Overrides()
    sidekick: Annotated[Overrides, about("Overrides for briefings.")] = Overrides()
    dreamer: Annotated[DreamerOverrides, about("Overrides for memory upkeep.")] = DreamerOverrides()
    tasks: Annotated[dict[str, TaskOverrides], about("Overrides for one task of the dreamer, by its name.")] = {}

    def plan(self, role: Role, task: str = "") -> Plan:
        first, idle_timeout, (timeout, budget) = ModelChoice(), _IDLE_TIMEOUT, _TIMEOUT_AND_BUDGET[role]
        fallbacks: list[ModelChoice] = []
        for level in (self, getattr(self, role), self.tasks.get(task, Overrides())):
            first = level.over(first)
            if level.fallbacks is not None:
                fallbacks = [_as_choice(each).over(first) for each in level.fallbacks]
            idle_timeout = level.idle_timeout or idle_timeout
            timeout, budget = level.timeout or timeout, level.token_budget or budget
        return Plan(tuple(dict.fromkeys([first, *fallbacks])) if first.model else (), idle_timeout, timeout, budget)


def _as_choice(fallback: str | ModelChoice) -> ModelChoice:
    return ModelChoice(fallback) if isinstance(fallback, str) else fallback
