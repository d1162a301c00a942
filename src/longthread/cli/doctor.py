"""`longthread doctor`"""

import os
from typing import TYPE_CHECKING

import click

from longthread.cli.output import harmless, json_option, print_json

if TYPE_CHECKING:
    from longthread.cli.checks.checkup import Checked
    from longthread.config.home import Home

_COLOURS = {"error": "red", "warning": "yellow", "ok": "green", "fixed": "green"}
_INDENT = " " * 18


@click.command()
@click.option("--fix", is_flag=True, help="Make the repairs that lose nothing and interrupt nobody.")
@click.option("--issue", is_flag=True, help="Print a report for a bug tracker, with no secret or conversation text.")
@click.option("--live", is_flag=True, help="Test your real provider instead. It names the cost, and asks first.")
@click.option(
    "--model", metavar="API:ID", help="With --live: the model. Without it, one that fits the key you have set."
)
@click.option("--url", help="With --live: the provider's base URL, if it is not the vendor's.")
@click.option("--key-env", metavar="NAME", help="With --live: the variable that holds the key.")
@click.option("--yes", is_flag=True, help="With --live: do not ask.")
@json_option
def doctor(fix: bool, issue: bool, as_json: bool, live: bool, yes: bool, **endpoint: str | None) -> None:
    """Check the installation, and say how to fix what is wrong.

    It calls no model, except with --live: that takes a short session through a fold, and says whether reasoning,
    the cache and token counts behaved as longthread assumes. The exit status is 1 if it finds an error.
    """
    from longthread.cli.checks.checkup import examine
    from longthread.cli.checks.report import write_report
    from longthread.config.home import Home

    if issue and as_json:
        raise click.UsageError("Give either --issue or --json.")
    if live and (fix or issue):
        raise click.UsageError("--live goes with neither --fix nor --issue.")
    if not live and (yes or any(endpoint.values())):
        raise click.UsageError("--model, --url, --key-env and --yes go with --live.")
    home = Home.find()
    results = _live(home, yes=yes, **endpoint) if live else examine(home, os.environ, fix=fix)
    if issue:
        click.echo(write_report(home, results))
    elif as_json:
        print_json([_as_json(result) for result in results])
    else:
        _print(results, offer_repairs=not fix)
    if any(result.is_error for result in results):
        raise click.exceptions.Exit(1)


def _live(home: "Home", *, yes: bool, model: str | None, url: str | None, key_env: str | None) -> list["Checked"]:
    from longthread.cli.checks import live
    from longthread.cli.checks.checkup import Checked
    from longthread.config.config import load_config
    from longthread.evaluation.live import run_live

    config = load_config(home.config_file)
    endpoint = live.choose_endpoint(home, config, model, url, key_env)
    click.echo(live.name_cost(config, endpoint), err=True)
    if not yes:
        click.confirm("Go on?", abort=True, err=True)
    return [Checked(*each) for each in live.judge(run_live(endpoint))]


def _as_json(result: "Checked") -> dict[str, object]:
    check, finding, fixed, outcome = result
    texts = {name: getattr(finding, name) or None for name in ("level", "summary", "detail", "fix")}
    return {"check": check, **texts, "fixable": finding.repair is not None, "fixed": fixed, "outcome": outcome or None}


def _print(results: list["Checked"], *, offer_repairs: bool) -> None:
    for check, finding, fixed, outcome in results:
        state = "fixed" if fixed else finding.level
        click.echo(f"{click.style(state.ljust(8), fg=_COLOURS[state])} {check:8} {harmless(finding.summary)}")
        for line in outcome.splitlines():
            click.echo(_INDENT + harmless(line))
        if not fixed:
            for line in [*finding.detail.splitlines(), *([f"Fix: {finding.fix}"] if finding.fix else [])]:
                click.echo(_INDENT + harmless(line))
    if offer_repairs and (count := sum(result.finding.repair is not None for result in results)):
        click.echo(f"\n`longthread doctor --fix` repairs {count:,} of these.")
