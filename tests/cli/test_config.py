"""config.toml, as people write it."""

import re
from pathlib import Path

import msgspec
import pytest
from support.daemon import cli

from longthread.config.config import Config, ModelSettings, Provider, load_config

CONFIG = 'port = 4321\n\n[providers.local]\nurl = "http://localhost:8080"\n\n[models."a-4.1"]\nwindow = 32_000\n'
MANUAL = (Path(__file__).parents[2] / "docs" / "configuration.md").read_text()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "  \n\n"])
def test_any_editor_will_do(home, encoding, line_end):
    home.config_file.write_bytes(CONFIG.replace("\n", line_end).encode(encoding))
    assert load_config(home.config_file) == Config(
        port=4321, providers={"local": Provider("http://localhost:8080")}, models={"a-4.1": ModelSettings(32_000)}
    )


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("port = ", "cannot be read as TOML"),
        ('port = "80"', "`port`"),
        ("port = 70000", "65535"),
        ("prot = 1", "unknown field `prot`"),
        ("max_body_mib = 0", "`max_body_mib`"),
        ("providers = 3", "`providers`"),
        ("[providers.x]", "`url`"),
        ('[providers.x]\nurl = "localhost:8080"', "full address"),
        ('[providers.x]\nurl = "http://localhost:port"', '[providers."x"]'),
        ('[providers.x]\nurl = "http://me:secret@localhost"', "no login"),
        ('[providers.x]\nurl = "http://:secret@localhost"', "no login"),
        ('[providers."a/b"]\nurl = "http://localhost"', "'a/b'"),
        ('[models.x]\nwindow = "200k"', '[models."x"]'),
        ("[models.x]\nwindow = 0", "`window`"),
        ("[models.x]\ncache_read = nan", "`cache_read`"),
        ('[models.x]\ncache_ttl = "soon"', '"5m"'),
        ("[models.gpt-4.1]\nwindow = 9000", "in quotes"),
    ],
)
def test_a_bad_value_is_named_with_its_file(home, project, text, words):
    home.config_file.write_text(text)
    message = cli("url", "x", status=1)
    assert str(home.config_file) in message
    assert words in message
    assert "secret" not in message


def test_the_manual_lists_every_key_and_its_example_loads(home):
    for table in Config, Provider, ModelSettings:
        for field in msgspec.structs.fields(table):
            assert re.search(rf"`\[?{field.name}[`.\]]", MANUAL), field.name
    home.config_file.write_text(re.search(r"```toml\n(.*?)```", MANUAL, re.DOTALL)[1])
    assert load_config(home.config_file).providers
