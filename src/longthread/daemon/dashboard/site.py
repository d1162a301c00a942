"""What every action is given."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from longthread.config.home import Home
from longthread.errors import UserError
from longthread.store.database import Database
from longthread.store.listings import project_checkouts
from longthread.store.problems import Problem
from longthread.store.projects import Checkout


@dataclass(frozen=True)
class Site:
    home: Home
    database: Database
    unsaved_problems: Callable[[], list[Problem]]  # the daemon's own, which the store would not take

    def checkout(self, project: int) -> Checkout:
        """Stands in for a command's current directory: the project's folder that was used last and is still there."""
        if not (checkouts := project_checkouts(self.database, project)):
            raise UserError("There is no such project. Choose one in the sidebar.")
        return next((checkout for checkout in checkouts if Path(checkout.path).is_dir()), checkouts[0])
