"""A client for long histories. Writing all of one anew for each request would take time by its square."""

from dataclasses import dataclass, field

from longthread.core.dialects import DIALECTS as WIRE
from longthread.evaluation.simulator import DIALECTS, Client, Reply, Turn
from longthread.evaluation.simulator.codec import encode


@dataclass
class AppendingClient(Client):
    """It keeps the bytes of all before its last reply, so change its turns only by adding or with `restart`."""

    _settled: int = field(default=0, init=False)  # turns
    _written: bytearray = field(default_factory=bytearray, init=False)

    def restart(self, turns: list[Turn]) -> None:
        self.turns, self._settled, self._written = turns, 0, bytearray()

    def body(self) -> bytes:
        write, key, turns = DIALECTS[self.dialect].write, WIRE[self.dialect].key, self.turns
        for at in range(self._settled + 1, len(turns)):
            if isinstance(turns[at], Reply) and not isinstance(turns[at - 1], Reply):
                # A request's last message is written differently, so another has to stand in that place.
                *messages, _ = write("", (), [*turns[self._settled : at], Reply("-")], self.stream)[key]
                self._written += b"".join(encode(message) + b"," for message in messages)
                self._settled = at
        envelope = {"model": self.model} | write(self.system, self.tools, [], self.stream) | self.extra
        lead = b"".join(encode(message) + b"," for message in envelope.pop(key))
        newest = encode(write("", (), turns[self._settled :], self.stream)[key])[1:]
        return b"".join([encode(envelope)[:-1], b',"%s":[' % key.encode(), lead, self._written, newest, b"}"])
