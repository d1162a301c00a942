"""One streamed request to a provider's API, with the SDKs' own retries and timeouts switched off."""

import json
import time
from collections.abc import Callable
from dataclasses import replace
from typing import cast

import httpx2
from pydantic_ai.direct import model_request_stream
from pydantic_ai.exceptions import ModelHTTPError
from pydantic_ai.messages import ModelResponse
from pydantic_ai.models import Model, ModelRequestParameters, StreamedResponse
from pydantic_ai.settings import ModelSettings

from longthread.background.llm.conversation import Conversation, written_tokens
from longthread.background.llm.endpoints import Endpoint
from longthread.background.llm.failures import ProviderError
from longthread.background.llm.meter import Tab
from longthread.core.text import one_line
from longthread.redaction import redact

_NEVER = 2 * 86_400  # seconds; longer than any run. Given no timeout, the SDKs would choose their own.
_TRANSIENT = (408, 409, 429)  # and every status from 500
_OVERRUN = 2  # times the output limit, by our estimate, at which we hang up on a server that ignores it
_WEIGH_EVERY = 0.25  # seconds
_ADVICE = {401: "Check the key.", 403: "Check the key.", 404: "Check the model's name and url."}


async def send(endpoint: Endpoint, conversation: Conversation, tab: Tab, alive: Callable[[], None]) -> ModelResponse:
    async def sent(request: httpx2.Request) -> None:
        alive()  # only now, since loading an SDK is no silence of the model's

    stream: StreamedResponse | None = None
    try:
        async with (
            httpx2.AsyncClient(timeout=_NEVER, event_hooks={"request": [sent]}) as client,
            model_request_stream(
                _MODELS[endpoint.kind](endpoint, client),
                conversation.messages,
                model_settings=_settings(endpoint, conversation, tab),
                model_request_parameters=ModelRequestParameters(function_tools=conversation.tools),
                instrument=False,
            ) as stream,
        ):
            response = await _read(stream, tab, alive)
    except Exception as fault:  # a server can send anything, and the SDKs then raise anything
        if stream is None:
            tab.input = 0
        raise _explain(endpoint, fault) from None
    finally:
        if stream:
            _bill(tab, stream.get())
    if response.finish_reason is None:
        raise ProviderError(f"{endpoint.name} ended its stream before the answer was complete.", transient=True)
    if response.finish_reason in ("content_filter", "error"):
        raise ProviderError(f"{endpoint.name} stopped its answer: {response.finish_reason.replace('_', ' ')}.")
    return response


async def _read(stream: StreamedResponse, tab: Tab, alive: Callable[[], None]) -> ModelResponse:
    weighed_at = time.monotonic()
    async for _ in stream:
        alive()
        if time.monotonic() - weighed_at > _WEIGH_EVERY:
            weighed_at = time.monotonic()
            if written_tokens(so_far := stream.get()) > tab.output_limit * _OVERRUN:
                return replace(so_far, finish_reason="length", state="complete")
    return stream.get()


def _bill(tab: Tab, response: ModelResponse) -> None:
    usage = response.usage
    if usage.input_tokens:
        tab.input, tab.read, tab.written = usage.input_tokens, usage.cache_read_tokens, usage.cache_write_tokens
    counted = response.finish_reason and usage.output_tokens
    tab.output = counted or max(usage.output_tokens, written_tokens(response))


def _settings(endpoint: Endpoint, conversation: Conversation, tab: Tab) -> ModelSettings:
    # With this header, a longthread proxy further along does not take the request for a session.
    headers = {"x-longthread-request-class": "auxiliary"}
    settings = ModelSettings(max_tokens=tab.output_limit, max_retries=0, timeout=_NEVER, extra_headers=headers)
    if endpoint.effort:
        settings["thinking"] = False if endpoint.effort == "none" else endpoint.effort
    if endpoint.kind == "anthropic" and conversation.tools:
        settings["cache"] = True  # a tool loop sends its history again and again
    return cast(ModelSettings, {**settings, "openai_store": False}) if endpoint.kind == "openai" else settings


def _explain(endpoint: Endpoint, fault: Exception) -> ProviderError:
    def quoted(detail: object) -> str:
        return one_line(
            redact(str(detail).replace(endpoint.key, "[key]") if len(endpoint.key) > 7 else str(detail)), 200
        )

    if not isinstance(fault, ModelHTTPError):
        cause = quoted(getattr(fault, "message", fault)).rstrip(".") or type(fault).__name__
        return ProviderError(f"{endpoint.name} at {endpoint.url} gave no usable answer: {cause}.", transient=True)
    status, wait = fault.status_code, fault.retry_after
    detail = f": {quoted(_words_of(fault.body)).rstrip('.')}" if fault.body else ""
    advice = f"It asks for a pause of {wait:g} s." if wait else _ADVICE.get(status, "")
    message = f"{endpoint.name} answered HTTP {status}{detail}. {advice}".strip()
    return ProviderError(message, transient=fault.in_stream or status in _TRANSIENT or status >= 500, retry_after=wait)


def _words_of(body: object) -> str:
    """Providers nest an error's message in different ways."""
    match body:
        case {"error": inner} | {"message": inner} | {"detail": inner} | [inner] if inner:
            return _words_of(inner)
    return body if isinstance(body, str) else json.dumps(body, ensure_ascii=False, default=str)


# Each SDK takes a while to import, so only the one in use is.


def _anthropic(endpoint: Endpoint, client: httpx2.AsyncClient) -> Model:
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    provider = AnthropicProvider(api_key=endpoint.key, base_url=endpoint.url, http_client=client)
    return AnthropicModel(endpoint.model, provider=provider)


def _openai(endpoint: Endpoint, client: httpx2.AsyncClient) -> Model:
    from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
    from pydantic_ai.profiles.openai import OpenAIModelProfile
    from pydantic_ai.providers.openai import OpenAIProvider

    provider = OpenAIProvider(api_key=endpoint.key, base_url=endpoint.url, http_client=client)
    if endpoint.kind == "openai":
        return OpenAIResponsesModel(endpoint.model, provider=provider)
    # OpenAI's own reasoning models take only the newer name of the output limit; many other servers only the older.
    newer = endpoint.model.startswith(("gpt-", "o1", "o3", "o4")) and not endpoint.model.startswith("gpt-oss")
    profile = OpenAIModelProfile(
        openai_chat_supports_max_completion_tokens=newer, openai_chat_streaming_requires_finish_reason=True
    )
    if not newer:
        profile["supports_thinking"] = True  # or the user's `effort` would be dropped for a model that is not known
    return OpenAIChatModel(endpoint.model, provider=provider, profile=profile)


def _google(endpoint: Endpoint, client: httpx2.AsyncClient) -> Model:
    from pydantic_ai.models.google import GoogleModel
    from pydantic_ai.providers.google import GoogleProvider

    provider = GoogleProvider(api_key=endpoint.key, base_url=endpoint.url, http_client=client)
    return GoogleModel(endpoint.model, provider=provider)


_MODELS = {"anthropic": _anthropic, "openai": _openai, "openai-chat": _openai, "google": _google}
