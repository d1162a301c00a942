"""install and uninstall."""

import os

import click

from longthread.agents.table import INSTALLABLE

agent_argument = click.argument("agent", type=click.Choice(INSTALLABLE))


@click.command()
@agent_argument
def install(agent: str) -> None:
    """Send an agent through the proxy however it is started, as from an IDE.

    This edits the agent's config. `uninstall` puts it back.
    """
    from longthread.agents.install.installer import Installer
    from longthread.config.home import Home

    changed = Installer(Home.find(), agent, os.environ).install()
    for path in changed:
        click.echo(f"Changed {click.format_filename(path)}")
    if changed:
        click.echo(f"From its next start, {agent} goes through longthread. To undo: longthread uninstall {agent}")
    else:
        click.echo(f"longthread is already installed for {agent}.")


@click.command()
@agent_argument
def uninstall(agent: str) -> None:
    """Undo `install`. Your own later edits and all sessions are kept."""
    from longthread.agents.install.installer import Installer
    from longthread.config.home import Home

    installer = Installer(Home.find(), agent, os.environ)
    if not installer.is_installed:
        click.echo(f"longthread is not installed in {click.format_filename(installer.folder)}.")
        return
    for path in installer.uninstall():
        click.echo(f"Kept your edits in {click.format_filename(path)}")
    click.echo(f"From its next start, {agent} no longer goes through longthread.")
