"""dashboard."""

from pathlib import Path

import click


@click.command()
@click.option("--no-open", is_flag=True, help="Print the URL, which holds your token, and open no browser.")
def dashboard(no_open: bool) -> None:
    """Open the dashboard in your browser."""
    import webbrowser

    from longthread.cli.workspace import open_workspace
    from longthread.daemon.control import ensure_running
    from longthread.store.packing import storable
    from longthread.store.projects import checkout_at

    with open_workspace() as workspace:
        ensure_running(workspace.home)
        here = Path.cwd().resolve()
        known = (checkout_at(workspace.database, storable(str(folder))) for folder in (here, *here.parents))
        checkout = next(filter(None, known), None)
    url = workspace.home.dashboard_url() + (f"#/?project={checkout.project_id}" if checkout else "")
    if no_open or not webbrowser.open(url):
        click.echo(url)
    else:
        click.echo("The dashboard is open in your browser. `longthread dashboard --no-open` prints its URL.")
