"""A strict stand-in for a model provider, and a scripted agent to talk to it.

The provider speaks four dialects (`anthropic`, `chat`, `responses`, `gemini`), refuses what real providers refuse, and
bills with a prompt cache. What the "model" says comes from a script::

    def script(request):                      # a Request; return a str, a Reply, or a raw Response
        if request.last_result is None:
            return Reply(calls=(Call("read", {"path": "a.py"}),), reasoning="Look first.")
        return "Done."

    provider = Provider(script, Model(window=20_000))
    with Server(provider) as server:          # or no socket: Client("anthropic", provider.transport("anthropic"))
        client = Client("anthropic", server.url, stream=True)
        reply = client.send(User("Fix a.py"))                 # raises Refused on any status but 200
        client.send(Result(reply.calls[0].id, "print(1)"))

    assert not provider.refusals
    assert "print(1)" in provider.records[-1].text

To play a recorded or made-up conversation, let a `Playback` be the script::

    playback = Playback()
    provider = Provider(playback)
    client = Client("chat", provider.transport("chat"))
    for reply in client.play(conversation(seed=1, rounds=50), playback):
        ...                                   # runs after each request
"""

from longthread.core.turns import Call, Image, Reply, Result, System, Tool, Turn, User
from longthread.evaluation.simulator.billing import Model, Usage
from longthread.evaluation.simulator.client import Client, Playback, Refused, Transport
from longthread.evaluation.simulator.dialects import DIALECTS
from longthread.evaluation.simulator.generate import PIXEL, conversation
from longthread.evaluation.simulator.provider import Provider, Record, Response, Script
from longthread.evaluation.simulator.request import Native, Part, Request
from longthread.evaluation.simulator.server import Server

__all__ = [
    "DIALECTS",
    "PIXEL",
    "Call",
    "Client",
    "Image",
    "Model",
    "Native",
    "Part",
    "Playback",
    "Provider",
    "Record",
    "Refused",
    "Reply",
    "Request",
    "Response",
    "Result",
    "Script",
    "Server",
    "System",
    "Tool",
    "Transport",
    "Turn",
    "Usage",
    "User",
    "conversation",
]
