"""Messages on Amazon Bedrock and Vertex AI. The real Claude Code is in `tests/slow/agents/test_clouds.py`."""

import base64
import json

import pytest
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from botocore.eventstream import EventStreamBuffer
from multidict import CIMultiDict
from support.daemon import Daemon, configure, exported, fetch
from yarl import URL

from longthread.agents.aws import Grant
from longthread.core.dialects import DIALECTS, dialect_for
from longthread.core.dialects.answers import read_answer, stream_events
from longthread.core.dialects.frames import write_frame
from longthread.core.dialects.request import BadRequest
from longthread.daemon.clouds import regional
from longthread.evaluation.simulator import Provider, Server, bedrock

ARN = "arn%3Aaws%3Abedrock%3Aeu-west-3%3A1%3Aapplication-inference-profile%2Fabc"
STREAM = f"/model/{ARN}/invoke-with-response-stream"
HELLO = {"anthropic_version": "bedrock-2023-05-31", "max_tokens": 50, "messages": [{"role": "user", "content": "Hi."}]}


@pytest.fixture
def provider(home, project):
    provider = Provider(lambda request: "Hello.")
    with Server(provider) as server:
        provider.url = server.url
        configure(home, server.url)
        yield provider


def post(url, secret, token=None, body=HELLO):
    """As an AWS SDK would."""
    request = AWSRequest("POST", url, {"content-type": "application/json"}, json.dumps(body).encode())
    SigV4Auth(Credentials("AKIAMADEUP", secret, token), "bedrock", "eu-west-3").add_auth(request)
    return fetch(url, request.data, dict(request.headers))[:2]


def grant(secret=bedrock.SECRET_KEY, region="eu-west-3"):
    return Grant.derive("AKIAMADEUP", secret, "the-session-token", [region]).as_token()


def events_in(stream):
    """As botocore reads them, with their checksums."""
    (frames := EventStreamBuffer()).add_data(stream)
    return [json.loads(base64.b64decode(json.loads(frame.payload)["bytes"])) for frame in frames]


def test_the_simulator_accepts_only_the_signature_that_botocore_makes(provider):
    assert post(provider.url + STREAM, bedrock.SECRET_KEY, "token")[0] == 200
    assert post(provider.url + STREAM, "another secret")[0] == 403


def test_a_request_is_signed_again_and_its_binary_answer_is_recorded(home, provider):
    with Daemon(home) as daemon:
        status, answer = post(daemon.url + STREAM, "placeholder", grant())
    assert (status, events_in(answer)[-1]["type"]) == (200, "message_stop")
    assert provider.records[0].headers["x-amz-security-token"] == "the-session-token"
    assert [message["content"] for message in exported()] == ["Hi.", [{"type": "text", "text": "Hello."}]]
    stored = b"".join(path.read_bytes() for path in home.data.rglob("*") if path.is_file())
    assert grant().encode() not in stored


def test_a_request_that_only_passes_through_is_signed_again_too(home, provider):
    with Daemon(home) as daemon:
        assert post(f"{daemon.url}/model/another-vendor/invoke", "placeholder", grant())[0] == 200


@pytest.mark.parametrize(
    ("token", "cause", "sent"),
    [
        (grant(secret="revoked"), "signature we calculated", 1),
        (grant(region="us-east-1"), "does not cover", 0),
        (grant()[:40], "damaged", 0),
    ],
    ids=["revoked", "another region", "damaged"],
)
def test_a_grant_that_cannot_sign_is_a_403(home, provider, token, cause, sent):
    with Daemon(home) as daemon:
        status, answer = post(daemon.url + STREAM, "placeholder", token)
    assert (status, len(provider.records)) == (403, sent)
    assert cause in answer.decode()


def test_our_frames_are_valid_and_a_cut_stream_gives_its_whole_events():
    events = [{"type": "ping"}, {"type": "text", "text": "é🧵"}]
    stream = b"".join(map(write_frame, events))
    assert events_in(stream) == stream_events(stream) == events
    first = len(write_frame(events[0]))
    assert all(stream_events(stream[:cut]) == events[: cut >= first] for cut in range(len(stream)))
    assert stream_events(bytes(64)) == []


def test_an_exception_inside_a_stream_is_an_error():
    payload = b'{"message":"Input is too long for requested model."}'
    frame = (len(payload) + 16).to_bytes(4) + bytes(8) + payload + bytes(4)
    assert read_answer(DIALECTS["anthropic"], frame).error["error"] == json.loads(payload)


@pytest.mark.parametrize(
    ("path", "model"),
    [
        ("/v1/projects/p/locations/global/publishers/anthropic/models/claude-x@1:streamRawPredict", "claude-x@1"),
        ("/model/us.anthropic.claude-x-v1%3A0/invoke", "us.anthropic.claude-x-v1:0"),
        ("/v1/projects/p/locations/global/publishers/anthropic/models/count-tokens:rawPredict", None),
        ("/model/amazon.nova-pro-v1:0/invoke", None),
    ],
)
def test_the_model_comes_from_the_path(path, model):
    dialect = dialect_for(path)
    assert (dialect and dialect.read_path(path).get("model")) == model


SIGNED = {"authorization": "AWS4-HMAC-SHA256 Credential=AKIAMADEUP/20260101/eu-west-3/bedrock/aws4_request"}
VERTEX = "/v1/projects/p/locations/%s/publishers/anthropic/models/m:rawPredict"


@pytest.mark.parametrize(
    ("host", "path", "chosen"),
    [
        ("aiplatform.googleapis.com", VERTEX % "global", "aiplatform.googleapis.com"),
        ("aiplatform.googleapis.com", VERTEX % "eu", "aiplatform.eu.rep.googleapis.com"),
        ("aiplatform.googleapis.com", VERTEX % "us-east5", "us-east5-aiplatform.googleapis.com"),
        ("aiplatform.googleapis.com", VERTEX % "example.com", "aiplatform.googleapis.com"),
        ("gateway.example", VERTEX % "us-east5", "gateway.example"),
        ("bedrock-runtime.us-east-1.amazonaws.com", STREAM, "bedrock-runtime.eu-west-3.amazonaws.com"),
        ("bedrock-runtime-fips.eu-west-3.amazonaws.com", "/inference-profiles", "bedrock-fips.eu-west-3.amazonaws.com"),
    ],
)
def test_a_request_goes_to_the_host_of_its_region(host, path, chosen):
    headers = CIMultiDict({**SIGNED, "x-amz-security-token": grant()})
    assert str(regional(URL(f"https://{host}{path}", encoded=True), headers)) == f"https://{chosen}{path}"


def test_a_program_that_only_inherited_the_base_url_is_told_what_to_do():
    with pytest.raises(BadRequest, match="unset ANTHROPIC_BEDROCK_BASE_URL"):
        regional(URL("https://bedrock-runtime.eu-west-3.amazonaws.com/model/m/invoke"), CIMultiDict(SIGNED))
