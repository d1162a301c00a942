"""What code can tell about a summary. Each fault is worded for the model that has to repair it."""

import re

from longthread.background.historian.source import Source
from longthread.core.refs import ref_name
from longthread.core.text import count_tokens, one_line

_REF = re.compile(r"(?<![\w/.])m(\d{1,18})\b(?![./]\w)")
_QUOTED = re.compile(r"`([^`\n]+)`")
_TOKEN = re.compile(r"[\w~./][\w./@:+-]*", re.ASCII)
_LOOKS_LIKE_CODE = re.compile(
    r"[A-Za-z0-9]_|_[A-Za-z0-9]"  # snake_case
    r"|[a-z]{2}[A-Z][a-z]"  # camelCase
    r"|\w\.[A-Za-z]\w*$|\w\w\.[A-Za-z]"  # file.ext, module.name
    r"|^\.[a-z]|^[.~]*/\w|\w/$|/.*/"  # a path; "and/or" is none
    r"|^(?=.*\d)(?=.*[a-f])[\da-f]{7,40}$"  # a commit
)
_PROSE = {"e.g", "i.e", "a.m", "p.m"}
_LINE_NUMBERS = re.compile(r"(?::\d{1,9}+(?:-\d{1,9}+)?){1,4}$")


def summary_faults(summary: str, source: Source, most_tokens: int) -> list[str]:
    faults = []
    if not re.match(r"\W*Goal\W*\w", summary, re.IGNORECASE):
        faults.append('The summary must begin with "Goal:".')
    if (size := count_tokens(summary)) > most_tokens:
        faults.append(f"The summary is too long. Cut it to {most_tokens * 80 // size}% of its length.")
    if re.search(r"<\s*+/?\s*+longthread", summary, re.IGNORECASE):
        faults.append("The summary copies tags from the record. Write plain text.")
    if unknown := [ref_name(ref) for ref in sorted(_cited(summary) - source.refs)]:
        faults.append(f"These refs are not in {source.span}: {', '.join(unknown[:10])}.")
    # To name the whole span shows nothing about what was read.
    cited = _cited(re.sub(rf"m0*{source.span.first}\s*(?:[-\u2013]|to)\s*m0*{source.span.last}\b", "", summary))
    faults += [
        f"The summary says nothing about {end}. Say what happened there, and cite one of those refs."
        for end in source.ends
        if not any(map(end.covers, cited))
    ]
    if invented := unfounded_names(summary, source.text):
        faults.append(f"These names are not in the record: {one_line(', '.join(invented), 300)}. Remove them.")
    return faults


def unfounded_names(text: str, source: str) -> list[str]:
    """The paths and identifiers in `text` that `source` does not have."""
    names = [token for token in _tokens(text) if _LOOKS_LIKE_CODE.search(token) and token.lower() not in _PROSE]
    names += [token for quoted in _QUOTED.findall(text) for token in _tokens(quoted)]
    source = source.lower().replace("\\", "/")
    return [name for name in dict.fromkeys(names) if not _occurs(name.lower(), source)]


def _cited(text: str) -> set[int]:
    return set(map(int, _REF.findall(text)))


def _tokens(text: str) -> list[str]:
    tokens = _TOKEN.findall(_REF.sub(" ", text.replace("\\", "/")).replace("::", " ").replace("...", " "))
    return list(filter(None, (_LINE_NUMBERS.sub("", token.rstrip(".:-+")) for token in tokens)))


def _occurs(name: str, source: str) -> bool:
    name = name.removeprefix("./").rstrip("/")
    edge = r"(?<![a-z0-9_])" if name[:1].isalnum() else ""
    ending = "" if re.fullmatch(r"[\da-f]{7,}", name) else r"(?![a-z0-9_])"  # a commit may be given short
    if re.search(edge + re.escape(name) + ending, source):
        return True
    # A method is often named with its class, though the source has the two apart.
    parts = name.split(".")
    is_member = len(parts) > 1 and "/" not in name and len(parts[-1]) > 4
    return is_member and all(_occurs(part, source) for part in parts)
