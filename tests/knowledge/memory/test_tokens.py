"""Which edits change what code means."""

import pytest

from longthread.knowledge.code.tokens import meaning_of


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        ("a.py", "def f(a):\n    return 2 ** a\n", "def f( a ):\n\n  # why\n  return 2**a  # seconds\n"),
        ("a.py", "def f():\n    return 'a'", 'def f():\n    """Say\n    it."""\n    return "a"'),
        (
            "a.py",
            "def f(a, b=1):\n    return g(a) and b",
            "def f(\n    a,\n    b=1,\n):\n    return (\n g(a,)\n and b\n )",
        ),
        ("a.py", "def f(a: List[int], b=1) -> Dict[a, b]: ...", "def f(a: list[int], b: int = 1) -> dict: ..."),
        ("a.py", "x = a + \\\n  b", "x = a + b"),
        ("a.py", "def f():\n  x = a, b\n  return x, c", "def f():\n  x = (a, b)\n  return (\n x,\n c,\n )"),
        ("a.py", "x = a,", "x = (a,)"),
        ("a.js", "x = {'a': 1, 'b': 2, 'c-d': 3}", 'x = { a: 1, b: 2, "c-d": 3 };'),
        ("a.ts", "const f = x => g('a', {b: 1})", '/** Doc. */\nconst f = (x) =>\n  g("a", {\n b: 1, // one\n });'),
        ("a.go", "func f() int { return 1 }", "// F is one.\nfunc f() int {\n\treturn 1 /* one */\n}"),
        ("a.rs", "fn f<'a>(x: &'a str) {}", "fn f<'a>(\n    x: &'a str, // it's\n) {}"),
        ("a.yml", "a:\n  b: 'c'\n  d: [1,2]", '# Top\na:\n    b: "c"  # why\n\n    d: [1, 2]'),
        ("a.json", '{"a":[1,2]}', '{\n  "a": [\n 1,\n 2\n ]\n}\n'),
        ("a.sql", "select a from b", "select a -- why\n  from b"),
        ("run", "#!/bin/sh\nmake  all", "#!/bin/sh\n# Build.\nmake \\\n  all"),
        ("a.md", "One two three.", "One\ntwo   three.\n"),
    ],
)
def test_the_same(path, before, after):
    assert meaning_of(path, before) == meaning_of(path, after)


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        ("a.py", "if a:\n    b()\n    c()", "if a:\n    b()\nc()"),
        ("a.py", "x = 'a b'", "x = 'a  b'"),
        ("a.py", "x = 'a # b'", "x = 'a # c'"),
        ("a.py", 'x = """a"""', 'x = """b"""'),
        ("a.py", 'f(\n  """a"""\n)', 'f(\n  """b"""\n)'),
        ("a.py", "x = (a,)", "x = (a)"),
        ("a.py", "x = (a,)", "x = a"),
        ("a.py", "x = y[a,]", "x = y[a]"),
        ("a.py", "assert (a, b)", "assert a, b"),
        ("a.py", "f(x=(a, b))", "f(x=a, b)"),
        ("a.py", "x = {'a': 1}", "x = {a: 1}"),
        ("a.js", "x = (a, b);", "x = a, b;"),
        ("a.js", "x = c ? 'a' : b", "x = c ? a : b"),
        ("a.py", "x = (a + b) * c", "x = a + b * c"),
        ("a.py", "x = a // 2", "x = a // 3"),
        ("a.py", "def f(a: int = 1): ...", "def f(a: int = 2): ..."),
        ("a.py", "def f(a) -> int: return 1", "def f(a) -> int: return 2"),
        ("a.py", "def f(a=lambda x: 1): ...", "def f(a=lambda x: 2): ..."),
        ("a.py", "def f(a: int, b): ...", "def f(a: int): ..."),
        ("a.py", "a()\nb()", "a()\n# b()"),
        ("a.js", "u = 'http://a'", "u = 'http://b'"),
        ("a.js", "r = /a\\/\\//; n = 1", "r = /a\\/\\//; n = 2"),
        ("a.js", "x = (a || b)\n  && c", "x = a || b\n  && c"),
        ("a.js", "for (;a;) {}", "for (a;;) {}"),
        ("a.c", "#define A 1", "#define A 2"),
        ("a.c", "x = a++ + b;", "x = a + ++b;"),
        ("a.go", "//go:build linux\npackage a", "//go:build windows\npackage a"),
        ("a.yml", "a:\n  b: 1\n  c: 2", "a:\n  b: 1\nc: 2"),
        ("a.yml", "a: http://b#c", "a: http://b#d"),
        ("a.sh", "rm -r /tmp/a", "rm -r / tmp/a"),
        ("a.sh", "echo '$A'", 'echo "$A"'),
        ("a.md", "# One", "# Two"),
    ],
)
def test_different(path, before, after):
    assert meaning_of(path, before) != meaning_of(path, after)
