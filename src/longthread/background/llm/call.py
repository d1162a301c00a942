"""One call: a conversation that goes on until its check passes."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from time import monotonic, sleep

from pydantic_ai.messages import ModelResponse

from longthread.background.llm import headless, hosted
from longthread.background.llm.conversation import Conversation
from longthread.background.llm.endpoints import Endpoint
from longthread.background.llm.failures import Malformed, ProviderError, Silent, Stopped, Timeout
from longthread.background.llm.meter import Meter, Tab
from longthread.background.llm.toolbox import Toolbox
from longthread.store.runs import STOPPED_BY_USER

_REPAIRS = 2
_MOST_REFUSED_TURNS = 5  # in a row
_MOST_FAULTS_QUOTED = 100
_BACKOFF = (1.0, 2.0)  # seconds before each retry, unless the provider names its own
_LOOK_EVERY = 1.0  # seconds between looks at whether the run has been stopped
_OUTPUT_TOKENS, _OUTPUT_TOKENS_WITH_EFFORT = 16_000, 32_000

_FINISH = "The token budget is nearly spent. Look nothing more up: record what you have decided, and finish now."
_REPAIR_TEXT = "That answer has these faults:\n{}\nSend the corrected answer, in the form asked for, and nothing else."
_REPAIR_WORK = "The work is not finished:\n{}\nWhat the tools accepted is kept. Use them to settle the rest."


@dataclass(frozen=True)
class Limits:
    deadline: float  # on the monotonic clock
    idle_timeout: float
    output_tokens: int | None
    window: int
    is_stopped: Callable[[], bool]


class Call:
    def __init__(
        self,
        instructions: str,
        prompt: str,
        tools: Sequence[Callable[..., object]],
        check: Callable[[str], Sequence[str]],
        meter: Meter,
        limits: Limits,
        on_request: Callable[[Endpoint], None],
    ) -> None:
        self._toolbox = Toolbox(tools)
        self._conversation = Conversation(instructions, prompt, self._toolbox.definitions)
        self._check, self._meter, self._limits, self._on_request = check, meter, limits, on_request
        self._told_to_finish = False
        self._repairing = False
        self.accepted = 0  # tool calls

    def finish(self, endpoint: Endpoint) -> str:
        """After a failure, this may be called again with another model."""
        for _ in range(1 + _REPAIRS):
            response = self._until_it_stops(endpoint)
            text = response.text or ""
            if not (faults := [*self._own_faults(response), *self._check(text)]):
                return text
            listed = [f"- {fault}" for fault in faults[:_MOST_FAULTS_QUOTED]]
            if len(faults) > len(listed):
                listed.append(f"- and {len(faults) - len(listed)} more")
            self._conversation.say(
                (_REPAIR_WORK if self._conversation.tools else _REPAIR_TEXT).format("\n".join(listed))
            )
            self._repairing = True
        raise Malformed(endpoint.name, faults)

    def _own_faults(self, response: ModelResponse) -> list[str]:
        if response.finish_reason == "length":
            return ["The answer was cut off at the output limit. Make it shorter."]
        if not (self._conversation.tools or (response.text or "").strip()):
            return ["The answer is empty."]
        return []

    def _until_it_stops(self, endpoint: Endpoint) -> ModelResponse:
        conversation, refused_turns = self._conversation, 0
        while True:
            if conversation.tools and not self._told_to_finish and self._meter.is_time_to_finish(conversation.tokens):
                conversation.say(_FINISH)
                self._told_to_finish = True
            response = self._request(endpoint)
            conversation.hear(response)
            if not response.tool_calls:
                return response
            refusals = self._run_tools(response)
            refused_turns = refused_turns + 1 if len(refusals) == len(response.tool_calls) else 0
            if refused_turns >= (_MOST_REFUSED_TURNS if conversation.tools else 1 + _REPAIRS):
                raise Malformed(endpoint.name, refusals)
            # A model that was told to finish may draw on the reserve to do so.
            self._repairing |= self._told_to_finish

    def _run_tools(self, response: ModelResponse) -> list[str]:
        refusals = []
        for call in response.tool_calls:
            # Arguments that end early can still parse, and would commit half a decision.
            cut_off = response.finish_reason == "length" and call is response.parts[-1]
            accepted, text = (
                (False, "This call was cut off at the output limit.") if cut_off else self._toolbox.run(call)
            )
            self._conversation.answer(call, text if accepted else f"Refused: {text}")
            self.accepted += accepted
            if not accepted:
                refusals.append(text)
        return refusals

    def _request(self, endpoint: Endpoint) -> ModelResponse:
        for backoff in _BACKOFF:
            try:
                return self._request_once(endpoint)
            except ProviderError as failure:
                wait = backoff if failure.retry_after is None else failure.retry_after
                # A long wait is a silence like any other, and the next model may be ready now.
                patience = min(self._limits.deadline - monotonic(), max(self._limits.idle_timeout, backoff))
                if not failure.transient or wait > patience:
                    raise
                sleep(wait)
        return self._request_once(endpoint)

    def _request_once(self, endpoint: Endpoint) -> ModelResponse:
        limits = self._limits
        self._check_not_stopped()
        if monotonic() >= limits.deadline:
            raise _timeout(endpoint)
        usual = min(_OUTPUT_TOKENS_WITH_EFFORT if endpoint.effort else _OUTPUT_TOKENS, limits.window // 4)
        size = self._conversation.tokens, limits.output_tokens or usual
        with self._meter.request(endpoint.name, endpoint.model, *size, repair=self._repairing) as tab:
            self._on_request(endpoint)
            return asyncio.run(self._unless_stopped(endpoint, tab))

    def _check_not_stopped(self) -> None:
        if self._limits.is_stopped():
            raise Stopped(STOPPED_BY_USER)

    async def _unless_stopped(self, endpoint: Endpoint, tab: Tab) -> ModelResponse:
        """On a stop, `asyncio.run` cancels the request and waits for it to tidy up."""
        request = asyncio.create_task(self._watch(endpoint, tab))
        while not (await asyncio.wait([request], timeout=_LOOK_EVERY))[0]:
            self._check_not_stopped()
        return request.result()

    async def _watch(self, endpoint: Endpoint, tab: Tab) -> ModelResponse:
        """The only two clocks on a request: the deadline, and the silence since the last sign of life."""
        send, limits = headless.send if endpoint.agent else hosted.send, self._limits
        try:
            async with asyncio.timeout(limits.deadline - monotonic()), asyncio.timeout(None) as silence:

                def alive() -> None:
                    if not silence.expired():
                        silence.reschedule(asyncio.get_running_loop().time() + limits.idle_timeout)

                return await send(endpoint, self._conversation, tab, alive)
        except TimeoutError:
            if not silence.expired():
                raise _timeout(endpoint) from None
            raise Silent(
                f"{endpoint.name} sent nothing for {limits.idle_timeout:g} s. "
                "If it is only slow, raise idle_timeout under [background]."
            ) from None


def _timeout(endpoint: Endpoint) -> Timeout:
    return Timeout(f"{endpoint.name} did not finish in time. Raise timeout under [background], or pick a faster model.")
