"""Made-up coding conversations, the same for the same seed."""

import random
from collections.abc import Iterator

from longthread.core.turns import Call, Image, Reply, Result, System, Turn, User

PIXEL = Image("iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==")

_WORDS = (
    "parser",
    "cache",
    "queue",
    "token",
    "socket",
    "ledger",
    "buffer",
    "schema",
    "naïve",
    "索引",
    "route",
    "retry",
)


def conversation(
    seed: int, rounds: int, *, lines: int = 60, reasoning: bool = True, images: bool = False, system: bool = False
) -> list[Turn]:
    """A valid history with `rounds` replies, the last of them plain text.

    The agent reads, edits and writes a few files of about `lines` lines, and runs commands, at times several at once.
    Every user message and command output is unique. `system` adds instructions inside the history.
    """
    return list(_Author(seed, lines).turns(rounds, reasoning, images, system))


class _Author:
    def __init__(self, seed: int, lines: int) -> None:
        self.seed, self.lines = seed, lines
        self.random = random.Random(seed)
        self.files = {f"src/module_{number}.py": self.code() for number in range(8)}
        self.known: list[str] = []

    def turns(self, rounds: int, reasoning: bool, images: bool, system: bool) -> Iterator[Turn]:
        user_speaks = True
        for number in range(rounds):
            if user_speaks:
                yield User(f"Task {self.seed}.{number}: {self.words(12)}.", self.images(images))
            if system and self.random.random() < 0.1:
                yield System(f"Reminder {self.seed}.{number}: {self.words(6)}.")
            thought = f"Thinking about {self.words(10)}." if reasoning and self.random.random() < 0.7 else ""
            user_speaks = number == rounds - 1 or self.random.random() < 0.15
            if user_speaks:
                yield Reply(f"Finished step {number}: {self.words(15)}.", reasoning=thought)
                continue
            uses = [
                self.use_tool(f"call_{self.seed}_{number}_{index}")
                for index in range(self.random.choice((1, 1, 1, 2, 3)))
            ]
            yield Reply(self.random.choice(("", f"Next: {self.words(5)}.")), tuple(call for call, _ in uses), thought)
            yield from (Result(call.id, output, self.images(images)) for call, output in uses)

    def use_tool(self, call_id: str) -> tuple[Call, str]:
        tool = self.random.choice(("read", "read", "edit", "edit", "bash", "bash", "write")) if self.known else "read"
        if tool == "bash":
            output = [
                f"{call_id} check {index}: {self.words(4)}" for index in range(self.random.randint(1, self.lines))
            ]
            return Call(tool, {"command": f"make check-{self.words(1)}"}, call_id), "\n".join(output)
        if tool == "edit":
            path = self.random.choice(self.known[-3:])
            old, new = self.random.choice(self.files[path].splitlines()), self.line()
            self.files[path] = self.files[path].replace(old, new)
            return Call(tool, {"path": path, "oldText": old, "newText": new}, call_id), f"Edited {path}."
        path = self.random.choice(list(self.files))
        self.known.append(path)
        if tool == "read":
            return Call(tool, {"path": path}, call_id), self.files[path]
        self.files[path] = self.code()
        return Call(tool, {"path": path, "content": self.files[path]}, call_id), f"Wrote {path}."

    def images(self, allowed: bool) -> tuple[Image, ...]:
        return (PIXEL,) if allowed and self.random.random() < 0.1 else ()

    def code(self) -> str:
        return "".join(f"{self.line()}\n" for _ in range(self.lines))

    def line(self) -> str:
        return f'value_{self.random.getrandbits(40):010x} = load("{self.words(3)}")'

    def words(self, count: int) -> str:
        return " ".join(self.random.choices(_WORDS, k=count))
