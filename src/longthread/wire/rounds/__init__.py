"""Making one answer out of the rounds of a hidden tool loop, in each dialect."""

from longthread.wire.rounds.anthropic import AnthropicRounds
from longthread.wire.rounds.base import Outcome, Rounds
from longthread.wire.rounds.chat import ChatRounds
from longthread.wire.rounds.gemini import GeminiRounds
from longthread.wire.rounds.responses import ResponsesRounds

__all__ = ["ROUNDS", "Outcome", "Rounds"]

ROUNDS: dict[str, type[Rounds]] = {
    "anthropic": AnthropicRounds,
    "chat": ChatRounds,
    "gemini": GeminiRounds,
    "responses": ResponsesRounds,
}
