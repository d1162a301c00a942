"""The historian, end to end, on a model of your own. docs/measurements.md has the method and a result.

llama-server -m MODEL.gguf -c 4096 --port 8080
python benchmarks/local_model.py http://127.0.0.1:8080/v1
"""

import json
import tempfile
import time
from pathlib import Path
from typing import Any

import click
import tomlkit

from longthread.config.home import Home
from longthread.evaluation.demo import script
from longthread.evaluation.demo.installation import Installation
from longthread.evaluation.demo.workspace import TOOLS, Workspace
from longthread.evaluation.simulator import Client, Model, Provider, Server, User
from longthread.store.connect import open_database
from longthread.store.controls import list_summaries
from longthread.store.historian import list_failures

AGENT_WINDOW = 32_000  # in which each of the demo's tasks is one span
PATIENCE = 1_800  # seconds


@click.command(help="URL is an OpenAI-compatible server that needs no key.")
@click.argument("url")
@click.option("--model", default="local", show_default=True, help="The name that the server knows it by.")
@click.option("--window", default=4_096, show_default=True, help="The server's context size.")
@click.option("--spans", type=click.IntRange(2, 16), default=3, show_default=True)
def main(url: str, model: str, window: int, spans: int) -> None:
    provider = Provider(script.model, Model(window=AGENT_WINDOW))
    with tempfile.TemporaryDirectory() as folder, Server(provider) as server:
        config = {
            "providers": {"simulator": {"url": server.url}},
            "models": {"simulated": {"window": AGENT_WINDOW}, model: {"window": window}},
            "background": {"model": f"openai-chat:{model}", "url": url, "idle_timeout": 600, "timeout": PATIENCE},
        }
        workspace, home = Workspace(Path(folder, "project")), Path(folder, "home")
        installation = Installation(home, workspace.root, tomlkit.dumps(config))
        with installation.serving():
            agent = Client("anthropic", installation.run("url", "simulator").strip(), tools=TOOLS, stream=True)
            for task in script.TASKS[1 : spans + 2]:  # the last one only closes the span before it
                reply = agent.send(User(task))
                while reply.calls:
                    reply = agent.send(*map(workspace.run, reply.calls))
            runs = wait_for_historian(installation)
            installation.run("fold")
            agent.send(User(script.TASKS[spans + 2]))
        report(Home.at(home), installation.sessions()[0], runs, provider)


def wait_for_historian(installation: Installation) -> list[dict[str, Any]]:
    """Until a run has ended. Later ones would try the refused spans again."""
    deadline = time.monotonic() + PATIENCE + 60
    while time.monotonic() < deadline:
        time.sleep(15)
        runs = [run for run in json.loads(installation.run("runs", "--json")) if run["role"] == "historian"]
        if ended := [run for run in runs if run["outcome"] != "running"]:
            return ended
    raise click.ClickException("No run of the historian ended in time.")


def report(home: Home, session_id: str, runs: list[dict[str, Any]], provider: Provider) -> None:
    with open_database(home.database) as database:
        accepted, refused = list_summaries(database, session_id), list_failures(database, session_id)
    for run in reversed(runs):
        line = "Run: {outcome}, {requests} requests, {input_tokens:,} tokens in, {output_tokens:,} out, {seconds:.0f} s"
        click.echo(line.format(**run))
    click.echo(f"Spans: {len(accepted) + len(refused)} tried, {len(accepted)} accepted, {len(refused)} refused")
    for summary in accepted:
        place = "in" if summary.text in provider.records[-1].text else "not in"
        click.echo(f"Accepted {summary.span}, {place} the last view: {summary.text!r}")
    for span, failure in refused.items():
        click.echo(f"Refused {span}: {failure.cause!r}")
    click.echo(f"The agent's requests: {len(provider.records)} sent, {len(provider.refusals)} refused")


if __name__ == "__main__":
    main()
