"""`longthread setup`"""

import os
import sys
from dataclasses import dataclass
from typing import TYPE_CHECKING

import click

from longthread.agents.table import AGENTS, INSTALLABLE
from longthread.cli.output import harmless
from longthread.errors import UserError

if TYPE_CHECKING:
    from longthread.config.home import Home

_STEPS = {
    "install": "Agents",
    "import": "Past sessions",
    "embeddings": "Search by meaning",
    "model": "Background model",
}


@dataclass(frozen=True)
class _User:
    """Answers from the terminal, or from --yes. With neither, every answer is no."""

    says_yes: bool
    wants_install: bool

    @property
    def is_asked(self) -> bool:
        return not self.says_yes and sys.stdin is not None and sys.stdin.isatty() and sys.stdout.isatty()

    def agrees(self, question: str) -> bool:
        if self.is_asked:
            return click.confirm(question, default=True)
        click.echo(f"{question} {'Yes.' if self.says_yes else 'Not without a terminal or --yes.'}")
        return self.says_yes

    def agrees_to_install(self, question: str) -> bool:
        """Another program's config is edited only on a yes to just that: neither Enter nor --yes will do."""
        if self.is_asked and not self.wants_install:
            return click.confirm(question, default=False)
        click.echo(f"{question} {'Yes.' if self.wants_install else 'Not without --install.'}")
        return self.wants_install


@click.command()
@click.option("--yes", "-y", is_flag=True, help="Import and download without asking. It edits no agent's config.")
@click.option("--install", is_flag=True, help="Edit your agents' configs, so that they always go through longthread.")
@click.option("--skip", multiple=True, type=click.Choice(list(_STEPS)), help="Leave out a step.")
@click.option("--agent", "agents", multiple=True, type=click.Choice(AGENTS), help="Only this agent.")
@click.option("--model", help="The background model, such as anthropic:claude-haiku-4-5 or agent:claude.")
@click.option("--url", help="The model's base URL, if it is not the vendor's.")
@click.option("--key-env", metavar="NAME", help="The variable that holds the model's key.")
@click.option("--test", is_flag=True, help="Make one short, paid call to the model. If it fails, save nothing.")
def setup(
    yes: bool, install: bool, skip: tuple[str, ...], agents: tuple[str, ...], test: bool, **model_keys: str | None
) -> None:
    """Connect your agents, import their sessions and pick a model.

    Each step asks first, and what is already done is left as it is.
    """
    from longthread.config.config import load_config
    from longthread.config.home import Home

    choice = {name: value for name, value in model_keys.items() if value is not None}
    if (choice or test) and "model" in skip:
        raise click.UsageError("--skip model cannot go with --model or --test.")
    if choice:
        _check_choice(choice)
    home, user, failed = Home.find(), _User(yes, install), []
    load_config(home.config_file)
    steps = {
        "install": lambda: _install(home, user, agents),
        "import": lambda: _import(user, agents),
        "embeddings": lambda: _download(home, user),
        "model": lambda: _pick_model(home, user, choice, test=test),
    }
    for name in (name for name in steps if name not in skip):
        click.secho(_STEPS[name], bold=True)
        try:
            steps[name]()
        except (UserError, click.ClickException) as fault:  # the other steps are still worth taking
            click.secho(harmless(str(fault)), fg="red", err=True)
            failed.append(name)
        click.echo()
    if failed:
        raise UserError(f"These steps failed: {', '.join(failed)}. Mend the cause and run `longthread setup` again.")
    click.echo("Start an agent with `longthread run AGENT`, or as usual if you have connected it.")


def _install(home: "Home", user: _User, only: tuple[str, ...]) -> None:
    from longthread.agents.discovery import find_agents
    from longthread.agents.install.installer import Installer

    found, faults = find_agents(os.environ), []
    if not (only or found):
        click.echo(f"Found none of {', '.join(INSTALLABLE)}. If you have one, name it with --agent.")
    for agent in only or found:
        if agent not in INSTALLABLE:
            click.echo(f"{agent} cannot be connected for good. Start it with `longthread run {agent}`.")
            continue
        click.echo(harmless(f"{agent}: {', '.join(each.describe() for each in found.get(agent, ())) or 'not found'}"))
        try:
            installer = Installer(home, agent, os.environ)
            if installer.is_installed:
                click.echo("It is already connected.")
            elif user.agrees_to_install(f"Edit its config, so that {agent} always goes through longthread?"):
                for path in installer.install():
                    click.echo(harmless(f"Changed {path}"))
                click.echo(f"To undo: longthread uninstall {agent}")
        except UserError as fault:
            faults.append(str(fault))
    if faults:
        raise UserError("\n".join(faults))


def _import(user: _User, agents: tuple[str, ...]) -> None:
    from longthread.agents.importing.finding import find_transcripts
    from longthread.cli.importing import counted, import_

    if not (found := find_transcripts((), agents)).sources:
        click.echo("Found no transcripts.")
    elif user.agrees(f"Import what is new in {counted(len(found.sources), 'transcript')}, of all projects?"):
        click.get_current_context().invoke(import_, paths=(), everywhere=True, agents=agents)


def _download(home: "Home", user: _User) -> None:
    from longthread.config.config import load_config
    from longthread.knowledge.search import model

    if not (name := load_config(home.config_file).search.model):
        click.echo("It is switched off under [search].")
    elif not model.can_run():
        click.echo(model.NO_RUNTIME)
    elif model.is_on_disk(name):
        click.echo(f"{name} is already here.")
    elif user.agrees(f"Download {name}? It runs on this machine. Without it, search matches only words."):
        model.download(name, announce=click.echo)


def _pick_model(home: "Home", user: _User, choice: dict[str, str], *, test: bool) -> None:
    from longthread.admin.setup.config_file import set_keys
    from longthread.admin.setup.model_offer import likely_cost, try_model
    from longthread.config.config import load_config

    config = load_config(home.config_file)
    background = config.background
    present = {name: value for name in ("model", "url", "key_env") if (value := getattr(background, name))}
    if not (choice or background.model):
        choice = _offer_models(home, user)
    # A url and a key belong to the model for which they were set.
    wanted = present | choice if choice.get("model", background.model) == background.model else choice
    if "model" not in wanted:
        if test:
            raise UserError("There is no model to test. Name one with --model.")
        click.echo("None is picked, so nothing is spent. To pick one: longthread setup --model NAME")
        return
    click.echo(f"{wanted['model']}: {likely_cost(config, wanted['model'])}. Memory upkeep adds to that.")
    dollars = f"${background.daily_dollars:,.2f} on models with a known price"
    click.echo(f"Each day, all runs together stop at {background.daily_tokens:,} tokens, or at {dollars}.")
    if test or (wanted != present and user.is_asked and user.agrees("Make one short test call?")):
        try_model(home, wanted)
        click.echo("The model answered.")
    if wanted != present:
        set_keys(home, {("background", name): wanted.get(name) for name in ("model", "url", "key_env")})
        click.echo(harmless(f"Saved in {home.config_file}."))
        if home.daemon_is_alive() and not wanted["model"].startswith("agent:"):
            click.echo("If you set the key after the daemon started, run `longthread stop` once.")


def _offer_models(home: "Home", user: _User) -> dict[str, str]:
    from longthread.admin.setup.model_offer import likely_cost, offers
    from longthread.config.config import load_config

    click.echo("A model writes better summaries and keeps memories true. longthread also works without one.")
    models = {str(number): model for number, model in enumerate(offers(os.environ), 1)}
    for number, model in models.items():
        click.echo(f"  {number}. {model}: {likely_cost(load_config(home.config_file), model)}")
    if not user.is_asked:
        return {}

    def read(answer: str) -> str:
        if (answer := answer.strip()) == "none":
            return ""
        return _check_choice({"model": models.get(answer, answer)})["model"]

    if not (model := click.prompt("A number, or a name such as openai-chat:ID", default="none", value_proc=read)):
        return {}
    if not model.startswith("openai-chat:"):
        return {"model": model}
    return dict(
        click.prompt(
            "Its base URL",
            default="https://api.openai.com/v1",
            value_proc=lambda url: _check_choice({"model": model, "url": url.strip()}),
        )
    )


def _check_choice(choice: dict[str, str]) -> dict[str, str]:
    from longthread.config.background import ModelChoice

    if "model" not in choice:
        raise click.UsageError("--url and --key-env need --model.")
    try:
        ModelChoice(choice["model"], choice.get("url"), choice.get("key_env"))
    except ValueError as fault:
        raise click.UsageError(f"{fault}.") from None
    return choice
