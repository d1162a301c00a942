"""Memories that an agent has saved in its own files."""

from pathlib import Path

from longthread.core.agents.headers import agent_title
from longthread.git import find_root, main_worktree
from longthread.store.memories import Memory
from longthread.store.projects import Checkout


def held_by(agent: str, checkout: Checkout, memories: list[Memory]) -> set[int]:
    """The ids of those that the agent has in these very words when it runs in this checkout."""
    own = [(memory, origin) for memory in memories for origin in memory.origins if origin.agent == agent]
    top = find_root(Path(checkout.path)) if own and checkout.path else None
    roots = {"", checkout.path, *([str(top), str(main_worktree(top))] if top else [])}
    return {memory.id for memory, origin in own if origin.root in roots and origin.digest == memory.fingerprint}


def saved_by(memory: Memory, *, with_files: bool) -> str:
    """Such as "Claude Code in /path/to/file.md". Empty if no agent has it."""
    held = (origin for origin in memory.origins if origin.digest)
    return ", ".join(dict.fromkeys(agent_title(each.agent) + f" in {each.file}" * with_files for each in held))
