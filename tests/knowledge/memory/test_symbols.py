"""In each sample, the named definition holds 41, and something else holds 99."""

import pytest

from longthread.knowledge.code.symbols import find_symbols

SAMPLES = [
    ("a.py", "A.wait", "class A:\n    @cache(41)\n    def wait(self):\n        local = 1\n    def b(self): 99\n"),
    ("a.py", "MOST", "MOST: int = 41\nB = 99\n"),
    ("a.py", "wait", "def wait(): return 41\n\ndef broken(:\n  99\n"),
    ("a.js", "wait", "export const wait = () => { const local = 41 }\nfunction b() { 99 }\n"),
    ("a.js", "A.wait", "class A { wait() { 41 } b() { 99 } }"),
    ("a.ts", "Options", "export interface Options { n: 41 }\ntype B = 99\n"),
    ("a.tsx", "Page", "export default function Page() { return <p>41</p> }\nconst b = 99\n"),
    ("a.go", "Server.Wait", "package a\nfunc (s *Server) Wait() { local := 41 }\nfunc B() int { return 99 }\n"),
    ("a.go", "Most", "package a\nconst (\n\tMost = 41\n\tB = 99\n)\n"),
    ("a.rs", "A.wait", "impl<T> A<T> { fn wait() { let local = 41; } fn b() { 99 } }"),
    ("a.rs", "MOST", "const MOST: u8 = 41;\nconst B: u8 = 99;"),
    ("A.java", "A.wait", "class A { void wait() {} void wait(int n) { int local = 41; } int b = 99; }"),
    ("A.java", "A.MOST", "class A { static final int MOST = 41; int b = 99; }"),
    ("a.c", "wait", "char *wait(int n) { int local = 41; }\nint b = 99;\n"),
    ("a.h", "MOST", "#define MOST 41\n#define B 99\n"),
    ("a.cpp", "n.A.wait", "namespace n { int A::wait() { return 41; } int b = 99; }"),
    ("a.cs", "N.A.Wait", "namespace N { class A { int Wait() { return 41; } int B = 99; } }"),
    ("a.rb", "A.wait", "class A\n  def wait\n    local = 41\n  end\n  B = 99\nend\n"),
    ("a.kt", "A.wait", "class A {\n    private fun wait() {\n        41\n    }\n    fun b() = 99\n}\n"),
    ("a.php", "wait", "<?php\nfunction wait()\n{\n    return 41;\n}\nfunction b() { 99; }\n"),
    ("a.sh", "wait", "wait() {\n  sleep 41\n}\nB=99\n"),
    ("a.sql", "users", "CREATE TABLE users (\n  n char(41)\n);\nSELECT 99;\n"),
    ("a.yml", "db.ports", "db:\n  ports:\n  - 41\n  b: 99\n"),
    ("a.json", "db.size", '{\n "db": {\n  "size": 41,\n  "b": 99\n }\n}\n'),
    ("a.toml", "db.size", "[db]\nsize = [\n  41,\n]\nb = 99\n"),
    ("Makefile", "wait", "wait: b\n\tsleep 41\n\nb:\n\tsleep 99\n"),
]


@pytest.mark.parametrize(("path", "name", "text"), SAMPLES)
def test_a_definition_is_cut_out_exactly(path, name, text):
    symbols = find_symbols(path, text)
    assert "41" in symbols[name]
    assert "99" not in symbols[name]
    assert not [name for name in symbols if name.endswith("local")]


def test_prose_and_binary_files_define_nothing():
    assert find_symbols("README.md", "Note: this") == find_symbols("a.bin", "a = 1\0") == {}
