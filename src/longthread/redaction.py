"""Taking secrets out of text that is shown or kept outside the journal.

It runs in linear time: every repeat is bounded, or can start only at the start of a word and gives nothing back.
"""

import re

REDACTED = "[redacted]"

_KEY_BLOCK = re.compile(
    r"(-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----)((?:(?!-----).){0,16000}+)(?=(-----END)?)", re.DOTALL
)
_KEY_LINE = re.compile(r"[A-Za-z0-9+/=]{40,}+")

_KNOWN_TOKEN = re.compile(
    r"""(?: (?<![\w-]) | (?<=\\[nt]) ) (?:
        sk-(?=[\w-]*?[A-Za-z0-9]{16})(?=[\w-]*?[A-Z0-9])[\w-]{20,}+     # Anthropic, OpenAI and their like
      | (?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{16,}+                 # Stripe
      | (?:gh[pousr]|gsk|hf|npm|r8|dop_v1|shpat|lin_api|ltt)_[A-Za-z0-9]{30,}+
      | (?:xai|pplx)-[A-Za-z0-9]{40,}+
      | (?:github_pat_|glpat-|pypi-AgE|GOCSPX-|ya29\.|hvs\.|AGE-SECRET-KEY-)[\w-]{20,}+
      | (?:xox[abeprs]|xapp)-\d[\w-]{10,}+                              # Slack
      | (?:AKIA|ASIA)[A-Z0-9]{16}\b                                     # AWS
      | AIza[\w-]{35,}+                                                 # Google
      | SG\.[\w-]{20,}+\.[\w-]{20,}+                                    # SendGrid
      | eyJ[\w-]{8,}+\.[\w-]{3,}+\.[\w-]*+                              # JWT
    )""",
    re.VERBOSE | re.ASCII,
)
_WEBHOOK = re.compile(r"(hooks\.slack\.com/services/|discord\.com/api/webhooks/)[\w/-]{20,}+", re.ASCII)
_URL_PASSWORD = re.compile(r"""(://[^\s:/"']{0,128}+:)([^\s/?"']{1,256})(?=@)""")
_AUTHORIZATION = re.compile(r"\b((?:Bearer|bearer|Basic) )([\w.~+/-]{12,}+={0,2})", re.ASCII)
_ASSIGNMENT = re.compile(
    r"""(?P<name>pass(?:word|wd|phrase)|_pass|secret|token|credentials?
          |(?:api|access|secret|private|account|auth|signing|encryption|master)[_-]?key(?:_base)?)
        (?P<sign>(?:\\?["'])?\]?(?::\ ?\w{1,20}\ =|[ \t]{0,16}(?::=|=>|[:=]))[ \t]{0,16})
        (?: (?P<quote>\\?["'`])(?P<quoted>[^\r\n]{0,512}?)(?P=quote)
          | (?P<bare>[^\s"'`\\,;&(){}\[\]<>=][^\s"'`\\,;&(){}\[\]<>]{5,4096}+)(?![(\[]) )""",
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
_STAND_IN = re.compile(r"[$%]\(?[A-Za-z_]+\b|\$?\{|[<\[]|[*x.]+$|your[_ -]|[A-Z]+(?:_[A-Z0-9]+)+$|[~.]{0,2}/[a-z._]+/")
_CODE = re.compile(r"[*!]?(?:[A-Za-z_]\w*+(?:(?:\??\.|::|->)[A-Za-z_]\w*+)++|_?[a-z]++\d*+(?:_[a-z]++\d*+)++)[:!?]?")


def redact(text: str) -> str:
    """Only what has a secret's form or a secret's name goes. A bare hash or id stays."""
    text = _KEY_BLOCK.sub(_without_key, text)
    text = _KNOWN_TOKEN.sub(REDACTED, text)
    text = _WEBHOOK.sub(rf"\1{REDACTED}", text)
    text = _URL_PASSWORD.sub(lambda found: found[0] if _STAND_IN.match(found[2]) else found[1] + REDACTED, text)
    text = _AUTHORIZATION.sub(lambda found: found[1] + REDACTED if _looks_random(found[2]) else found[0], text)
    return _ASSIGNMENT.sub(_without_value, text)


def may_span_lines(text: str) -> bool:
    """If no secret in the text can, any of its lines can be redacted without the others."""
    return "PRIVATE KEY" in text


def _without_key(found: re.Match[str]) -> str:
    header, body, end = found.groups()
    # With no end line the key was cut short, or this is code that only names the header.
    return header + (REDACTED if end and _KEY_LINE.search(body) else _KEY_LINE.sub(REDACTED, body))


def _without_value(found: re.Match[str]) -> str:
    name, quote, value = found["name"], found["quote"] or "", found["quoted"] or found["bare"] or ""
    if len(value) < 4 or _STAND_IN.match(value):
        return found[0]
    in_environment = name.isupper() and found["sign"] == "="
    if not (quote or in_environment) and _CODE.fullmatch(value):
        return found[0]
    if name.lower().startswith(("pass", "_pass")):  # people choose these, so a plain word can be one
        is_label = "password" in value.lower() and not re.search(r"\d", value)
        secret = in_environment or (not is_label if quote else bool(re.search(r"[\d!@#$%^]", value)))
    else:
        secret = _looks_random(value) or (in_environment and len(value) >= 12)
    return f"{name}{found['sign']}{quote}{REDACTED}{quote}" if secret else found[0]


def _looks_random(value: str) -> bool:
    if len(value) < 8 or " " in value or not re.search("[A-Za-z]", value):
        return False
    changes_of_case = len(re.findall("[a-z][A-Z]", value))
    return bool(re.search(r"\d|=$", value)) or (len(value) >= 16 and changes_of_case * 6 > len(value))
