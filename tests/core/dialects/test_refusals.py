"""Providers' own wordings, as their users have reported them. Some figures are made up."""

import json

import pytest

from longthread.core.dialects.refusals import BrokenReasoning, Overflow, TooManyBytes, Unexplained, read_refusal

OVERFLOWS = {
    "anthropic": ("prompt is too long: 213462 tokens > 200000 maximum", Overflow(213_462, 200_000)),
    "anthropic, with the reply": (
        "input length and `max_tokens` exceed context limit: 199759 + 8192 > 200000, decrease input length",
        Overflow(199_759, 191_808),
    ),
    "openai": (
        "This model's maximum context length is 128000 tokens. However, your messages resulted in 130000 tokens.",
        Overflow(130_000, 128_000),
    ),
    "openai responses": ("Your input exceeds the context window of this model", Overflow()),
    "gemini": (
        "The input token count (1196265) exceeds the maximum number of tokens allowed (1048575)",
        Overflow(1_196_265, 1_048_575),
    ),
    "gemini, with no count": (
        "The input token count exceeds the maximum number of tokens allowed 1048576.",
        Overflow(None, 1_048_576),
    ),
    "vertex": (
        "Unable to submit request because the input token count is 1200293 but model only supports up to 1048576.",
        Overflow(1_200_293, 1_048_576),
    ),
    "xai": (
        "This model's maximum prompt length is 131072 but the request contains 537812 tokens",
        Overflow(537_812, 131_072),
    ),
    "groq": ("Please reduce the length of the messages or completion", Overflow()),
    "openrouter": (
        "This endpoint's maximum context length is 16384 tokens. However, you requested about 94307 tokens "
        "(94307 of text input).",
        Overflow(None, 16_384),
    ),
    "openrouter, with the reply": (
        "This endpoint's maximum context length is 200000 tokens. However, you requested about 210000 tokens "
        "(140000 of text input, 6000 of tool input, 64000 in the output).",
        Overflow(None, 136_000),
    ),
    "vllm": (
        "This model's maximum context length is 262144 tokens. However, you requested 128000 output tokens and your "
        "prompt contains at least 134145 input tokens, for a total of at least 262145 tokens.",
        Overflow(None, 134_144),
    ),
    "llama.cpp": (
        "request (69716 tokens) exceeds the available context size (65536 tokens), try increasing it",
        Overflow(69_716, 65_536),
    ),
    "lm studio": ("tokens to keep from the initial prompt is greater than the context length", Overflow()),
}


@pytest.mark.parametrize(("message", "expected"), OVERFLOWS.values(), ids=OVERFLOWS)
def test_overflows(message, expected):
    body = json.dumps({"error": {"message": message}})
    assert read_refusal(400, body.encode()) == expected
    assert read_refusal(400, body.replace(">", "\\u003e").encode()) == expected


def test_other_refusals_that_a_new_view_cures():
    assert read_refusal(500, b"No KV slot: the prompt is too big") == Overflow()
    assert read_refusal(400, b"The request violates the size constraint.") == Unexplained(mentions_size=True)
    assert read_refusal(413, b"<html>Request Entity Too Large</html>") == TooManyBytes()
    assert read_refusal(400, b"messages.1.content.0: Invalid `signature` in `thinking` block") == BrokenReasoning()
    assert read_refusal(400, b"Request payload size exceeds the limit: 20971520 bytes.") == TooManyBytes()
    assert read_refusal(400, b"Unable to submit request because thought signature is not valid.") == BrokenReasoning()


@pytest.mark.parametrize(
    ("status", "message"),
    [
        (429, "Too many tokens, please wait before trying again."),
        (413, "Request too large for model on tokens per minute (TPM): Limit 6000, Requested 9000"),
        (400, "max_tokens: 128000 > 64000, which is the maximum allowed number of output tokens for this model"),
        (400, "`max_tokens` must be greater than `thinking.budget_tokens`"),
        (400, "budget_tokens exceeds max_tokens"),
        (400, "The tool name exceeds the maximum length of 64 characters"),
        (400, "image exceeds 5 MB maximum: 5316852 bytes > 5242880 bytes"),
        (500, "context deadline exceeded (Client.Timeout or context cancellation while reading body)"),
    ],
)
def test_errors_that_teach_no_limit(status, message):
    assert isinstance(read_refusal(status, message.encode()), Unexplained | None)


@pytest.mark.parametrize(
    "message",
    ["Your prompt was flagged as violating our usage policy.", "content_filter", "Your credit balance is too low."],
)
def test_no_other_view_is_tried_after_a_refusal_on_policy_or_payment(message):
    assert read_refusal(400, message.encode()) is None
