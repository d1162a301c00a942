"""serve, stop and url."""

from pathlib import Path

import click

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command()
@click.option("--port", type=click.IntRange(0, 65_535), help="Default: the configured port, or the last one, or 7437.")
@click.option("--listen", metavar="HOST:PORT", help="On a team's server: also take members' requests here.")
@click.option("--certificate", type=_FILE, help="Speak TLS at that address, with this chain in PEM.")
@click.option("--key", type=_FILE, help="The certificate's private key, unless it is in the same file.")
def serve(port: int | None, listen: str | None, certificate: Path | None, key: Path | None) -> None:
    """Run the daemon in the foreground."""
    from longthread.config.home import Home
    from longthread.daemon import server
    from longthread.daemon.remote_listener import RemoteListener
    from longthread.errors import UserError

    if (certificate and listen is None) or (key and not certificate):
        raise UserError("--certificate works only with --listen, and --key only with --certificate.")
    server.serve(Home.find(), port, None if listen is None else RemoteListener(listen, certificate, key))


@click.command()
def stop() -> None:
    """Stop the daemon, once running answers have finished."""
    from longthread.config.home import Home
    from longthread.daemon import control

    home = Home.find()
    if not home.daemon_is_alive():
        click.echo("The daemon is not running.")
    elif control.stop(home):
        click.echo("Stopped.")
    else:
        click.echo("The daemon takes no new requests, and will stop when its running answers have finished.")


@click.command()
@click.argument("provider")
@click.option(
    "--tools", is_flag=True, help="For a client with no MCP: the proxy offers the ctx_* tools and answers them."
)
@click.option("--no-record", is_flag=True, help="Requests to this URL only pass through: nothing is stored or folded.")
def url(provider: str, tools: bool, no_record: bool) -> None:
    """Print this project's base URL for a provider."""
    from longthread.agents.base_urls import base_url
    from longthread.config.home import Home

    click.echo(base_url(Home.find(), provider, Path.cwd(), with_tools=tools, recorded=not no_record))
