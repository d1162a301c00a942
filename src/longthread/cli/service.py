"""`longthread service`"""

import click


@click.group()
def service() -> None:
    """Start the daemon at login, with systemd or launchd."""


@service.command()
def install() -> None:
    """Write the user service and start it."""
    from longthread.admin.setup.service import find_service, install_service
    from longthread.config.config import load_config
    from longthread.config.home import Home
    from longthread.daemon import control

    home = Home.find()
    load_config(home.config_file)  # a daemon that works must not make way for one that cannot start
    manager = find_service(home)
    if not install_service(manager, home, make_way=lambda: control.stop(home)):
        click.echo("The service is already installed and running.")
        return
    click.echo(f"Wrote {click.format_filename(manager.file)}. The daemon starts now and at each login.")
    click.echo(f"It has no API key or proxy login from this shell. If it needs any, {manager.secrets_advice}.")


@service.command()
def uninstall() -> None:
    """Stop the user service and remove it. All data stays."""
    from longthread.admin.setup.service import find_service
    from longthread.config.home import Home

    manager = find_service(Home.find())
    if not manager.file.exists():
        click.echo("The service is not installed.")
        return
    manager.remove()
    click.echo(f"Removed {click.format_filename(manager.file)}. Agents start the daemon when they need it.")
