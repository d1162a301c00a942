"""`longthread record`"""

import click

from longthread.cli.output import print_table
from longthread.errors import UserError


@click.command()
@click.argument("switch", type=click.Choice(["on", "off"]), required=False)
@click.argument("session", required=False)
def record(switch: str | None, session: str | None) -> None:
    """Stop or start recording this project, or one session of it.

    Requests that are not recorded go to the provider as they came: nothing is stored, added or folded. What was
    recorded before stays until you forget it. With no arguments, say how the project is set.
    """
    from longthread.cli.workspace import open_workspace
    from longthread.store.folds import list_folds
    from longthread.store.recording import is_recorded, set_recorded, unrecorded_hints

    with open_workspace() as workspace:
        database, project_id, hint = workspace.database, workspace.checkout.project_id, session or ""
        # A session that was forgotten, or never recorded, is known only by its agent's name for it.
        chosen = workspace.session(hint) if hint and hint not in unrecorded_hints(database, project_id) else None
        if chosen:
            project_id, hint = chosen.project_id, chosen.hint
        if chosen and not hint:
            raise UserError(
                "That session's agent gives it no name to know it by. Switch off the whole project instead."
            )
        if switch:
            set_recorded(database, project_id, hint, recorded=switch == "on")
        state = "recorded" if is_recorded(database, project_id, hint) else "not recorded"
        stopped = [] if switch != "off" else [chosen] if chosen else [] if hint else workspace.sessions()
        folded = [each for each in stopped if list_folds(database, each.id)]
    click.echo(f"Session {chosen.id if chosen else session} is {state}." if session else f"This project is {state}.")
    if switch == "off":
        click.echo("Restart running agents with `longthread run`, which gives them their own compaction back.")
    if folded:
        click.echo("These sessions were folded, and may not fit their window without that. Start new ones:")
        print_table([(each.id, each.title) for each in folded], indent="  ")
