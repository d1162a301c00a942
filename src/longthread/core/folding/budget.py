"""How the room in a view is shared out. Sizes are in estimated tokens."""

from dataclasses import dataclass

from longthread.core.folding.policy import Prices
from longthread.core.folding.presets import BALANCED, Preset

MOST_PINNED_TOKENS = 8_000
MOST_SUMMARY_TOKENS = 2_000


@dataclass(frozen=True)
class Budget:
    """`room` is what the window leaves once the agent's prompt, tools and the reply have their share."""

    room: int
    room_bytes: int
    keeps_reasoning: bool = False  # the model does not bind its reasoning to the messages before it
    refused: bool = False  # the provider has turned a view down, so even the current request may be cut
    is_assumed: bool = False  # neither the user nor the provider has stated the window, so more may fit
    preset: Preset = BALANCED
    write_price: float = Prices.write  # of the cache, as a multiple of the price of input
    keep_tools: tuple[str, ...] = ()  # the user's glob patterns, for tool names
    keep_files: tuple[str, ...] = ()  # and for paths

    def _share(self, fraction: float, most: int) -> int:
        return min(int(self.room * fraction), most)

    @property
    def tail(self) -> int:
        return self._share(*self.preset.tail)

    @property
    def files(self) -> int:
        """File text and output. Each fold writes them to the cache again, so dearer writes allow less."""
        fraction, most = self.preset.files
        return self._share(fraction, int(most * Prices.write / max(self.write_price, 1)))

    @property
    def conversation(self) -> int:
        """Earlier requests, answers and reports."""
        return self._share(0.13, 60_000)

    @property
    def thread(self) -> int:
        """The last exchanges and their reports, on which the current request builds."""
        return self._share(0.2, 60_000)

    @property
    def remarks(self) -> int:
        """What the model last said between its tool calls."""
        return self._share(0.01, 4_000)

    @property
    def summaries(self) -> int:
        """For summaries by the user or the agent whose blocks have merged."""
        return self._share(0.08, 20_000)

    @property
    def agreed_plan(self) -> int:
        return self._share(0.12, 30_000)

    @property
    def blocks(self) -> int:
        return self._share(0.08, 10_000)

    @property
    def block(self) -> int:
        return self._share(0.02, 300)

    @property
    def instructions(self) -> int:
        return self._share(0.12, 16_000)

    @property
    def context(self) -> int:
        return self._share(0.03, 3_000)

    @property
    def plan(self) -> int:
        return self._share(0.06, 8_000)

    @property
    def pins(self) -> int:
        """What a user may pin."""
        return self._share(0.15, MOST_PINNED_TOKENS)

    @property
    def pins_kept(self) -> int:
        """Far more, since a pin was accepted for a whole window, and the prompt or the model may have changed since."""
        return self.room // 2

    @property
    def changed(self) -> int:
        return self._share(0.02, 2_000)

    @property
    def file_lists(self) -> int:
        """The names of files whose text is left out."""
        return self._share(0.015, 1_600)

    @property
    def least_worth(self) -> float:
        """The least worth at which a passage stays.

        It costs a cache write, and about 2 in reads until the next fold.
        """
        return self.preset.least_worth * (self.write_price + 2) / (Prices.write + 2)

    @property
    def cut_result(self) -> int:
        """What is left of a result that cannot stay whole."""
        return self._share(0.15, 12_000)

    @property
    def least_gain(self) -> int:
        """A fold that frees less than this is not worth the detail that it loses."""
        return self._share(0.2, 12_000)
