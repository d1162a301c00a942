"""`longthread dashboard`."""

from pathlib import Path

import click


@click.command()
@click.option("--no-open", is_flag=True, help="Print the URL, which holds your token, and open no browser.")
def dashboard(no_open: bool) -> None:
    """Open the dashboard in your browser."""
    import webbrowser

    from longthread.cli.workspace import open_workspace
    from longthread.config.home import write_private
    from longthread.daemon.control import ensure_running
    from longthread.git import find_root
    from longthread.store.packing import storable
    from longthread.store.projects import checkout_at, register_checkout

    with open_workspace() as workspace:
        ensure_running(workspace.home)
        here = Path.cwd().resolve()
        known = (checkout_at(workspace.database, storable(str(folder))) for folder in (here, *here.parents))
        root = find_root(here)
        checkout = register_checkout(workspace.database, root) if root else next(filter(None, known), None)
    url = workspace.home.dashboard_url() + (f"#/?project={checkout.project_id}" if checkout else "")
    # Other users can read a browser's command line, so the token reaches it through a private file.
    page = workspace.home.data.absolute() / "dashboard.html"
    if not no_open:
        write_private(page, f'<!doctype html><meta http-equiv="refresh" content="0; url={url}">\n')
    if no_open or not webbrowser.open(page.as_uri()):
        click.echo(url)
    else:
        click.echo("The dashboard is open in your browser. If not, `longthread dashboard --no-open` prints its URL.")
