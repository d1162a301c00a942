"""How a run went."""

from dataclasses import dataclass, field


@dataclass
class DreamReport:
    task: str
    run: str  # the name by which its changes are shown and undone
    scope: str = ""
    items: dict[str, str] = field(default_factory=dict)  # the title of each, by key
    done: int = 0
    by_code: int = 0  # among the done
    failed: int = 0  # a model was asked, and gave no valid decision
    left: int = 0  # no model was asked
    changes: int = 0
    cause: str = ""  # of the failed and the left

    @property
    def ok(self) -> bool:
        return not (self.failed or self.left)

    @property
    def summary(self) -> str:
        if not self.items:
            return "nothing to do"
        by_code = f" ({self.by_code:,} with no model)" if self.by_code else ""
        changes = f"; {self.changes:,} changed in run {self.run}" if self.changes else ""
        return f"{self.done:,} done{by_code}, {self.failed:,} failed, {self.left:,} left{changes}"
