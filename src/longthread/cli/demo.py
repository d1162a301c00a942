"""`longthread demo`"""

import click

from longthread.errors import UserError


@click.command()
def demo() -> None:
    """Watch a long session run through the proxy. Needs no key."""
    from longthread.evaluation.demo.session import run_demo
    from longthread.evaluation.replay.terminal import progress_bar, show

    click.echo(
        "A scripted agent works on real files in a temporary folder, through a real longthread daemon.\n"
        "The model is simulated: no key is needed and nothing leaves this machine.\n"
    )
    with progress_bar("Tasks") as on_progress:
        outcome = run_demo(on_progress)
    for holds, text in outcome.claims:
        click.echo(f"{click.style('ok    ', fg='green') if holds else click.style('FAILED', fg='red')} {text}")
    show(outcome.comparison)
    if not all(claim.holds for claim in outcome.claims):
        raise UserError("The demo failed: a claim above does not hold. Please report it with this output.")
