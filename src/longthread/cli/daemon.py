"""serve, stop and url."""

from pathlib import Path

import click


@click.command()
@click.option("--port", type=click.IntRange(0, 65_535), help="Default: the configured port, or the last one, or 7437.")
def serve(port: int | None) -> None:
    """Run the daemon in the foreground."""
    from longthread.daemon import server
    from longthread.settings.home import Home

    server.serve(Home.find(), port)


@click.command()
def stop() -> None:
    """Stop the daemon, once running answers have finished."""
    from longthread.daemon import control
    from longthread.settings.home import Home

    home = Home.find()
    if not home.daemon_is_alive():
        click.echo("The daemon is not running.")
    elif control.stop(home):
        click.echo("Stopped.")
    else:
        click.echo("The daemon takes no new requests, and will stop when its running answers have finished.")


@click.command()
@click.argument("provider")
def url(provider: str) -> None:
    """Print this project's base URL for a provider."""
    from longthread.proxy.addresses import base_url
    from longthread.settings.home import Home

    click.echo(base_url(Home.find(), provider, Path.cwd()))
