"""Making one answer out of the rounds of a hidden tool loop, in each dialect."""

from longthread.core.dialects.anthropic.rounds import AnthropicRounds
from longthread.core.dialects.chat.rounds import ChatRounds
from longthread.core.dialects.gemini.rounds import GeminiRounds
from longthread.core.dialects.responses.rounds import ResponsesRounds
from longthread.core.dialects.rounds_base import Outcome, Rounds

__all__ = ["ROUNDS", "Outcome", "Rounds"]

ROUNDS: dict[str, type[Rounds]] = {
    "anthropic": AnthropicRounds,
    "chat": ChatRounds,
    "gemini": GeminiRounds,
    "responses": ResponsesRounds,
}
