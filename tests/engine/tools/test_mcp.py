"""The official client against `longthread mcp`."""

import asyncio
import json

import pytest
from support.daemon import cli

from longthread.evaluation.simulator import Call, Client, Image, Playback, Reply, User

PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg=="


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_it_lists_the_same_short_definitions_as_the_command(over_mcp, mode):
    async def talk(client):
        return (await client.list_tools()).tools

    listed = [
        {"name": each.name, "description": each.description, "inputSchema": each.input_schema}
        for each in over_mcp(talk, mode=mode)
    ]
    assert listed == json.loads(cli("tool", "--list"))
    assert len(json.dumps(listed)) < 550 * len(listed)  # they are paid for in every request


def test_claude_and_its_subagent_each_get_their_own_history_through_the_daemon(daemon, provider, over_mcp):
    provider.script = playback = Playback()

    def ask(name, headers):
        playback.reply = Reply(calls=(Call("mcp__longthread__ctx_search", {"query": "I am"}, f"toolu_{name}"),))
        Client("anthropic", daemon.url, headers={"x-claude-code-session-id": "s", **headers}).send(User(f"I am {name}"))

    async def talk(client):
        calls = [
            asyncio.create_task(
                client.call_tool("ctx_search", {"query": "I am"}, meta={"claudecode/toolUseId": f"toolu_{name}"})
            )
            for name in ("lead", "scout")
        ]
        await client.list_tools()  # both calls have set out before their replies exist
        await asyncio.to_thread(ask, "lead", {})
        await asyncio.to_thread(ask, "scout", {"x-claude-code-agent-id": "a"})
        return [result.content[0].text.split("\n")[1] for result in await asyncio.gather(*calls)]

    assert over_mcp(talk) == ["m00001 user: I am lead", "m00001 user: I am scout"]


def test_a_thread_id_binds_and_images_odd_text_and_errors_come_back(rig, over_mcp):
    refs = {}
    for dialect in ("anthropic", "chat", "responses"):
        rig.client(dialect, hint=dialect).send(User(f"{dialect} \ud83d", (Image(PIXEL),)))
        refs[dialect] = rig.ref_of(PIXEL)

    async def talk(client):
        for dialect, ref in refs.items():
            text, image = (await client.call_tool("ctx_expand", {"ref": ref}, meta={"threadId": dialect})).content
            assert f"{dialect} \\ud83d" in text.text
            assert (image.mime_type, image.data) == ("image/png", PIXEL)
        return await client.call_tool("ctx_expand", {"ref": "m9"}, meta={"threadId": "anthropic"})

    refused = over_mcp(talk)
    assert refused.is_error
    assert "m00001 to m00002" in refused.content[0].text
