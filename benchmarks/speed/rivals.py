"""The LiteLLM proxy and Headroom, on the same requests of 2,000 messages."""

import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from benchmarks.speed.agent import Agent, key_of
from benchmarks.speed.figures import Figure, mib, ms, times
from benchmarks.speed.installation import installed
from benchmarks.speed.processes import CACHE, free_port, serving
from benchmarks.speed.provider import MODEL, Provider
from benchmarks.speed.timing import Added, added_time

_SESSION, _MESSAGES, _REQUESTS = "rivals", 2_000, 9
_PAUSE = 1.0  # seconds, so that what a proxy logs and counts after one request is not charged to the next
_LEAD = 10

_OFFLINE = {
    "DO_NOT_TRACK": "1",
    "HF_HUB_OFFLINE": "1",
    "HEADROOM_OFFLINE": "1",
    "HEADROOM_TELEMETRY": "off",
    **{
        f"LITELLM_LOCAL_{table}": "True"
        for table in (
            "MODEL_COST_MAP",
            "ANTHROPIC_BETA_HEADERS",
            "AUTOROUTER_PRESETS",
            "BLOG_POSTS",
            "POLICY_TEMPLATES",
        )
    },
}


class Rival(NamedTuple):
    name: str
    package: str
    version: str
    command: Callable[[str, Path], list[str]]  # from the provider's URL and a scratch folder
    health: str


def _litellm(upstream: str, folder: Path) -> list[str]:
    """One model, and no database, callback or guardrail."""
    route = {"model": f"anthropic/{MODEL}", "api_base": upstream, "api_key": key_of(_SESSION)}
    models = [{"model_name": MODEL, "litellm_params": route}]
    settings = {"model_list": models, "general_settings": {"master_key": key_of(_SESSION)}}
    (config := folder / "config.yaml").write_text(json.dumps(settings))
    return ["litellm", "--config", str(config)]


def _headroom(upstream: str, folder: Path) -> list[str]:
    """Its default mode, less the neural compressor, which is a download and would only add time."""
    without = ["--disable-kompress", "--no-rate-limit", "--no-subscription-tracking", "--no-telemetry"]
    return ["headroom", "proxy", "--anthropic-api-url", upstream, *without]


_RIVALS = (
    Rival("LiteLLM", "litellm", "1.108.22", _litellm, "/health/liveliness"),
    Rival("Headroom", "headroom-ai", "0.42.0", _headroom, "/readyz"),
)


def measure(provider: Provider) -> Iterator[Figure]:
    def through(url: str) -> Added:
        return added_time(Agent(provider, _SESSION, _MESSAGES), url, _REQUESTS, _PAUSE)

    with installed(provider) as longthread, longthread.daemon():
        ours = through(longthread.url)
    for rival in _RIVALS:
        with _running(rival, provider) as url:
            theirs = through(url)
        name = f"Added at {_MESSAGES:,} messages beside {rival.name} {rival.version}"
        for span, our, their in [
            ("until the provider has the request", ours.way_there, theirs.way_there),
            ("round trip", ours.round_trip, theirs.round_trip),
        ]:
            baseline = f"{rival.name}: {ms(their)} ({times(their / our)}), sending on {mib(theirs.forwarded)}"
            yield Figure(f"{name}, {span}", our, ms, baseline, their / _LEAD)


@contextmanager
def _running(rival: Rival, provider: Provider) -> Iterator[str]:
    """Gives its URL."""
    place, port = _install(rival), free_port()
    with TemporaryDirectory(prefix="longthread-bench-") as home:
        environment = _OFFLINE | {
            "HOME": home,
            "HTTPS_PROXY": provider.url,  # which refuses: whatever the settings above have missed stays on this machine
            "NO_PROXY": "127.0.0.1",
            # Both count tokens with tiktoken, and both come with LiteLLM's copy of its vocabularies.
            "TIKTOKEN_CACHE_DIR": str(next(place.glob("lib/*/site-packages/litellm/litellm_core_utils/tokenizers"))),
        }
        program, *options = rival.command(provider.url, Path(home))
        command = [str(place / "bin" / program), *options, "--host", "127.0.0.1", "--port", str(port)]
        with serving(command, environment, Path(home, "log"), port, rival.health):
            yield f"http://127.0.0.1:{port}"


def _install(rival: Rival) -> Path:
    """In an environment of its own, which is kept for the next run."""
    place, uv = CACHE / f"{rival.package}-{rival.version}", [sys.executable, "-m", "uv", "--quiet"]
    if not (place / "installed").exists():
        print(f"Installing {rival.name} in {place}.", file=sys.stderr)
        subprocess.check_call([*uv, "venv", "--allow-existing", "--python", sys.executable, str(place)])
        subprocess.check_call(
            [*uv, "pip", "install", "--python", str(place), f"{rival.package}[proxy]=={rival.version}"]
        )
        (place / "installed").touch()
    return place
