"""What the config says of a task."""

from dataclasses import dataclass
from datetime import datetime

from cronsim import CronSim, CronSimError

from longthread.background.dreamer.table import TASKS, entry_of
from longthread.config.background import TaskOverrides
from longthread.config.config import Config
from longthread.config.keys import suggestion
from longthread.errors import UserError

_FLOOR = 240.0


@dataclass(frozen=True)
class TaskSettings:
    schedule: str
    enabled: bool
    floor: float  # the least seconds that a batch is given
    has_model: bool

    def next_after(self, moment: float) -> float:
        """The next scheduled time after `moment`, by the local clock."""
        # A time in the hour that is repeated in autumn could otherwise come out before the moment.
        times = (each.timestamp() for each in CronSim(self.schedule, datetime.fromtimestamp(moment)))
        return next(each for each in times if each > moment)


def settings_of(config: Config, name: str) -> TaskSettings:
    """Checked here and not as the config is loaded, so that a slip in a schedule cannot stop the proxy."""
    background, entry = config.background, entry_of(name)
    for unknown in sorted(background.tasks.keys() - TASKS.keys()):
        raise UserError(f"[background.tasks] in config.toml has no task {unknown!r}. {suggestion(unknown, TASKS)}")
    own, shared, plan = (
        background.tasks.get(name, TaskOverrides()),
        background.dreamer,
        background.plan("dreamer", name),
    )
    enabled = shared.enabled is not False if own.enabled is None else own.enabled
    schedule = entry.schedule if own.schedule is None else own.schedule
    settings = TaskSettings(schedule, enabled, own.batch_floor or shared.batch_floor or _FLOOR, bool(plan.models))
    where = f"under [background.tasks.{name}] in config.toml"
    if plan.timeout < settings.floor:
        raise UserError(
            f"The timeout of {name} is {plan.timeout:g} s, but a batch needs {settings.floor:g} s. "
            f"Raise timeout or lower batch_floor {where}."
        )
    try:
        settings.next_after(0)
    except (CronSimError, StopIteration) as fault:
        cause = str(fault) or "It never comes"
        raise UserError(f'{cause} in the schedule {schedule!r} {where}. Write cron, such as "0 3 * * *".') from None
    return settings
