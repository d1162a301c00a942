import pytest

from longthread.redaction import without_private


@pytest.mark.parametrize(
    ("text", "spoken", "printed"),
    [
        ("a <private>b\nc</private> d <PRIVATE>e</PRIVATE>", "a [private] d [private]", None),
        ("a <private>b <private>c</private> d</private> e", "a [private] e", None),
        ("a <private>b", "a [private]", "a <private>b"),
        ("a</private> b", "[private] b", "a</private> b"),
        ("Wrap it in `<private>` tags.", "Wrap it in `<private>` tags.", None),
        ("`<private>a</private>`", "`[private]`", None),
    ],
)
def test_private_parts_go(text, spoken, printed):
    assert without_private(text) == spoken
    assert without_private(text, pairs_only=True) == (printed or spoken)
