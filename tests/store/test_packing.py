"""Every kind of body that a release has stored still opens."""

import hashlib

import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from longthread.jsontext import dumps
from longthread.store.packing import pack_message, unpack_message
from longthread.store.zstd_dictionary import PHRASES

MESSAGE = b'{"role":"user","content":[{"type":"text","text":"Which test would fail?"}]}'
WITH_PHRASES = bytes.fromhex("01204bd5000050576661696c3f227d5d7d0400bde60104f301aed99ec2110d02")


@pytest.mark.parametrize("body", [MESSAGE, zstandard.compress(MESSAGE), WITH_PHRASES])
def test_a_stored_message_opens(body):
    assert unpack_message(body) == MESSAGE


def test_the_phrases_never_change():
    assert hashlib.sha256(PHRASES).hexdigest().startswith("7ee65b7fdbc0fd11")


@given(st.text(), st.integers(1, 5_000))
def test_a_message_comes_back_and_grows_only_by_its_checksum(text, times):
    json = dumps({"role": "user", "content": text * times})
    assert unpack_message(body := pack_message(json)) == json
    assert len(body) <= len(json) + 5


def test_any_changed_byte_is_noticed():
    body = pack_message(MESSAGE)
    for at in range(len(body)):
        for bit in range(8):
            assert unpack_message(body[:at] + bytes([body[at] ^ 1 << bit]) + body[at + 1 :]) is None
