"""`longthread config` and `longthread completion`."""

import json
from pathlib import Path

import click

from longthread.cli.output import harmless, json_option, print_json, print_table

_WIDEST_VALUE = 60


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def config(context: click.Context, as_json: bool) -> None:
    """Show the settings that hold here, and where each comes from."""
    if context.invoked_subcommand:
        return
    from longthread.config.effective import effective_settings
    from longthread.config.home import Home
    from longthread.config.project import project_layer

    path, project = Home.find().config_file, project_layer(Path.cwd())
    settings = effective_settings(path, Path.cwd())
    for sentence in project.ignored():
        click.echo(harmless(sentence), err=True)
    if as_json:
        print_json([setting._asdict() for setting in settings])
        return
    print_table([("KEY", "VALUE", "FROM"), *((key, _shown(value), layer) for key, value, layer in settings)])
    click.echo(harmless(f"\nYour file: {path}{'' if path.exists() else ' (not there yet)'}"))
    if project.path:
        click.echo(harmless(f"The project's: {project.path}"))


def _shown(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _WIDEST_VALUE else f"{text[: _WIDEST_VALUE - 3]}..."


@config.command()
def check() -> None:
    """Check your file, the project's and the environment."""
    from longthread.admin.setup.config_faults import config_faults
    from longthread.config.home import Home

    if faults := config_faults(Home.find(), Path.cwd()):
        raise click.ClickException(harmless("\n".join(faults)))
    click.echo("The config is in order.")


@config.command()
def schema() -> None:
    """Print the JSON schema of config.toml, for an editor."""
    from longthread.config.schema import config_schema

    click.echo(json.dumps(config_schema(), indent=2))


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script that completes longthread's commands.

    For bash, add this to ~/.bashrc: eval "$(longthread completion bash)"
    """
    from click.shell_completion import BashComplete, FishComplete, ZshComplete

    kind = {"bash": BashComplete, "zsh": ZshComplete, "fish": FishComplete}[shell]
    click.echo(kind(context.find_root().command, {}, "longthread", "_LONGTHREAD_COMPLETE").source())
