"""What a secret looks like. `benchmarks/redaction.py` measures these rules against gitleaks.

They run in linear time: every repeat is bounded, or starts only at the start of a word and gives nothing back.
Digests are redacted while a request waits, so a pattern runs only on text that holds one of its keywords.
"""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

Span = tuple[int, int]

_KEY_BLOCK = re.compile(
    r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----((?:(?!-----).){0,16000}+)(?=(-----END)?)", re.DOTALL
)
_KEY_LINE = re.compile(r"[A-Za-z0-9+/=]{40,}+")

_LONG_WORD = re.compile(r"[\w.~+/=:-]{20,}+", re.ASCII)
_KNOWN_TOKEN = re.compile(
    r"""(?: (?<![\w-]) | (?<=\\[nt]) | (?<=/bot) ) (?:
        sk-(?=[\w-]{0,200}?[A-Za-z0-9]{16})(?=[\w-]{0,200}?[A-Z0-9])[\w-]{20,}+     # Anthropic, OpenAI and their like
      | (?: [sr]k_(?:live|test|prod) | whsec | sm_[aps]at | shippo_(?:live|test) ) _[A-Za-z0-9]{16,}+
      | (?: gh[pousr] | gsk | hf | api_org | npm | r8 | do[opr]_v1 | shp(?:at|ca|pa|ss) | lin_api | ltt | ntn | pnu
          | rdme | rubygems | sntryu | sbp | CLOJARS | dckr_pat ) _[A-Za-z0-9]{27,}+
      | (?: xai | pplx | pul | ico | p8e | API ) -(?=[A-Za-z]{0,40}\d)[A-Za-z0-9]{26,}+
      | (?: github_pat_ | gl(?:pat|dt|rt|ft|cbt|ptt|oas|soat|imt|ffct|agent)- | glsa_ | GR1348941 | pypi-AgE | GOCSPX-
          | ya29\. | hv[sb]\. | AGE-SECRET-KEY- | A3-[A-Z0-9]{6}- | dp\.(?:pt|st|sa)\. | duffel_(?:test|live)_ | fo1_
          | fio-u- | HRKU- | s-s4t2(?:ud|af)- | sha256~ | PMAK- | tk-us- | xkeysib- | sgp_ | sq0(?:atp|csp)- | tskey-
          | sb_secret_ | nvapi- | lsv2_ | FLWSECK[_-] | v1\.0-[a-f0-9]{24}- ) (?=[\w-]{0,40}?[A-Z0-9]) [\w=-]{20,}+
      | (?: ops_eyJ | ABSK | bedrock-api-key- | glc_ | fm[12][ar]?_ | sntrys_ | pscale_(?:tkn|oauth|pw)_ | ATATT3
          | eyJrIjoi | ZXlKaGJH | AKCp | cmVmd | EZ[AT]K | EAA[ACM] | dt0c01\. | [A-Za-z0-9]{14}\.atlasv1\. )
        [\w+/=.-]{32,}+
      | (?:xox[abeprs]|xapp)-\d[\w-]{10,}+                              # Slack
      | (?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}\b | LTAI[A-Za-z0-9]{20}\b   # AWS, Alibaba
      | AIza[\w-]{35,}+                                                 # Google
      | [\w~.]{3}\dQ~[\w~.-]{31,34}                                     # Microsoft Entra
      | 4b1d[A-Za-z0-9]{38}\b | [A-Za-z0-9]{6}_[A-Za-z0-9]{29}_mmk      # ClickHouse, MaxMind
      | (?:dapi|SK)[a-fA-F0-9]{32}\b                                       # Databricks, Twilio
      | pat[A-Za-z0-9]{14}\.[a-f0-9]{64}\b                              # Airtable
      | [ps]at\.[\w-]{22}\.\w{24}\.\w{20}\b                             # Harness
      | \d{8,12}:AA[\w-]{33}                                            # Telegram
      | SG\.[\w-]{20,}+\.[\w-]{20,}+                                    # SendGrid
      | eyJ[\w-]{8,}+\.[\w-]{3,}+(?:\.[\w-]*+|\Z)                       # JWT
    )""",
    re.VERBOSE | re.ASCII,
)

_ASSIGNMENT = re.compile(
    r"""(?P<name>pass(?:word|wd|phrase|code)?|pwd|_pw|secret|token|cred(?:ential)?s?|auth|signature
          |(?-i:_session|sessionid|SESS(?:ION)?ID)(?==)
          |(?P<strong>api|access|secret|private|account|auth|signing|encryption|master|license)?[_-]?key(?:_base)?)
        (?P<suffix>(?:[_-][a-z0-9]{1,12}+){0,2})
        (?P<sign>(?:\\?["']|[`*]{1,3}+(?=:))?\]?                        # in quotes, or in Markdown
          (?: :\ ?\w{1,20}\ = | :\*\*(?=\ ) | [ \t]{0,16}+(?::=|=>|\?=|[:=\uff1a]) | (?<=["'])\ value=
            | ,?\s{1,32}+\\?"?value\\?"?:                               # name and value, as in Kubernetes
          )[ \t]{0,16}+)
        (?= (?P<quote>\\?["'`])(?P<quoted>[^\r\n]{0,512}?)(?:(?P=quote)|\Z)
          | (?P<bare>[^\s"'`\\,;&(){}\[\]<>=][^\s"'`\\,;&(){}\[\]<>]{3,255}+)(?![(\[]) )""",
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
_REST_OF_VALUE = re.compile(r"""[^\s"'`\\,;&(){}\[\]<>]*+""")
_ASSIGNED = ("pass", "pw", "secret", "token", "cred", "auth", "sess", "signature", "key")
_NOT_THE_SECRET = re.compile(r"[_-](?:id|hash|sha\d*|url|uri|file|path|dir|name|arn|ref|type|digest)$", re.IGNORECASE)
_STAND_IN = re.compile(
    r"[$%]\(?[A-Za-z_]++\b|\$?\{|\$[(\d]|[<\[]|[*xX.…]++$|(?i:your)[_ -]|[A-Z]++(?:_[A-Z0-9]++)+$|[~.]{0,2}/[\w.-]++/"
    r"(?![\w+/]{24,}+=*$)"
)
_CODE = re.compile(r"[*!]?(?:[A-Za-z_]\w*+(?:(?:\??\.|::|->)[A-Za-z_]\w*+)++|_?[a-z]++\d*+(?:_[a-z]++\d*+)++)[:!?]?")
_PROSE = re.compile(
    r"(?:flags?|options?|arguments?|parameters?|switch|string|text|value|password|instead|with|without|when|from|that"
    r"|which|will|must|should|does|takes|sets|reads|prompts?|only|true|false|none|null)\W?",
    re.IGNORECASE,
)
_ABOUT_PASSWORDS = re.compile(r"(?i:base|sha|argon|utf|pbkdf|aes|oauth)-?\d|\d++-[a-z]++$|[\w.]++[(\[]")
_COOKIE = re.compile(r"""(?<![\w.-])[\w.-]++=([^\s;"'\\]++)""")


def find_secrets(text: str) -> Iterator[Span]:
    """Where the secrets are, in no order. Spans may overlap."""
    for word in _LONG_WORD.finditer(text):
        yield from (token.span() for token in _KNOWN_TOKEN.finditer(text, *word.span()))
    if "PRIVATE KEY" in text:
        yield from _private_keys(text)
    holds = text.lower().__contains__
    if any(map(holds, _ASSIGNED)):
        yield from _assigned(text)
    for rule in _RULES:
        if any(map(holds, rule.keywords)):
            for found in rule.pattern.finditer(text):
                yield from rule.spans(found)


def _private_keys(text: str) -> Iterator[Span]:
    for block in _KEY_BLOCK.finditer(text):
        lines = [line.span() for line in _KEY_LINE.finditer(text, *block.span(1))]
        # With no end line the key was cut short, or this is code that only names the header.
        yield from [block.span(1)] if lines and block[2] else lines


def _assigned(text: str) -> Iterator[Span]:
    end = 0
    for found in _ASSIGNMENT.finditer(text):
        if found.end() >= end and _is_assigned_secret(found):
            start, end = found.span("quoted" if found["quote"] else "bare")
            if not found["quote"] and (rest := _REST_OF_VALUE.match(text, end)):
                end = rest.end()
            yield start, end


def _is_assigned_secret(found: re.Match[str]) -> bool:
    name, quote, value = found["name"].lower(), found["quote"], found["quoted"] or found["bare"] or ""
    if (
        len(value) < 4
        or _STAND_IN.match(value)
        or value.endswith(("...", "xxxx"))
        or _NOT_THE_SECRET.search(found["suffix"])
    ):
        return False
    in_environment = found["name"].isupper() and found["sign"] == "="
    if not (quote or in_environment) and _CODE.fullmatch(value):
        return False
    before = found.string[found.start() - 1 : found.start()]
    is_weak = name in ("auth", "signature") or ("key" in name and not found["strong"])
    if name in ("pass", "pwd"):  # also a test's result, the end of `bypass`, and the working directory
        is_weak = value.startswith("/") or not (before == "_" or in_environment or _has_letter_and_digit(value))
        is_weak |= name == "pass" and (" " in value or value.startswith("#") or found[0] == "PASS: ")
        is_weak |= found["name"] == "pass" and before.isalpha()
    if is_weak or (found["suffix"] and not (in_environment and name == "password" and _has_letter_and_digit(value))):
        return _is_surely_random(value)
    if name.startswith(("pass", "pwd", "_pw")):  # people choose these, so a plain word can be one
        if quote:
            return "password" not in value.lower() or bool(re.search(r"\d", value))
        return not _PROSE.fullmatch(value) if in_environment else len(value) > 5 and _is_no_word(value)
    return _looks_random(value) or (in_environment and len(value) >= 12)


def _has_letter_and_digit(value: str) -> bool:
    return bool(re.search("[A-Za-z]", value) and re.search(r"\d", value))


def _is_no_word(value: str) -> bool:
    return bool(re.search(r"[\d!@#$%^]", value))


def _looks_random(value: str) -> bool:
    if len(value) < 8 or " " in value or not re.search("[A-Za-z]", value):
        return False
    changes_of_case = len(re.findall("[a-z][A-Z]", value))
    return bool(re.search(r"\d|=$", value)) or (len(value) >= 16 and changes_of_case * 6 > len(value))


def _is_surely_random(value: str) -> bool:
    """Under a name such as `key`, most values are no secrets. One that is changes often between kinds of character."""
    if len(value) < 16 or not re.fullmatch(r"[\w+/=.~-]+", value) or not _has_letter_and_digit(value):
        return False
    return len(re.findall(r"[a-z](?=[A-Z\d])|[A-Z](?=\d)|\d(?=[A-Za-z])", value)) * 5 > len(value)


def _is_chosen_password(value: str) -> bool:
    """Whether a word looks like a password. In prose, most words after "password" are not one."""
    return _has_letter_and_digit(value) and not _ABOUT_PASSWORDS.match(value)


def _is_whole_value(value: str) -> bool:
    """Whether its punctuation belongs to it, and not to a call or a connection string."""
    return _looks_random(value) and not re.search(r"^[\w.]++[(\[].*[)\]]$|;\w++=", value)


def _is_password(value: str) -> bool:
    return len(value) > 2 and not value.startswith("-") and not _PROSE.fullmatch(value)


class _Rule(NamedTuple):
    keywords: tuple[str, ...]  # in lower case
    pattern: re.Pattern[str]
    spans: Callable[[re.Match[str]], Iterator[Span]]


def _rule(keywords: str, pattern: str, is_secret: Callable[[str], bool] = bool) -> _Rule:
    """The secret is the last group of the pattern that matches."""

    def spans(found: re.Match[str]) -> Iterator[Span]:
        group = found.lastindex or 0
        if is_secret(found[group]) and not _STAND_IN.match(found[group]):
            yield found.span(group)

    return _Rule(tuple(keywords.split()), re.compile(pattern, re.ASCII), spans)


def _cookies(header: re.Match[str]) -> Iterator[Span]:
    for cookie in _COOKIE.finditer(header.string, *header.span(1)):
        if _looks_random(cookie[1]) and not _STAND_IN.match(cookie[1]):
            yield cookie.span(1)


def _option(commands: str, option: str) -> str:
    """A short option means a password only after certain commands. The command may go on over several lines."""
    return rf"\b(?:{commands})\b(?:\\\r?\n|[^\n|;&]){{0,400}}?[ \t](?:{option})"


_QUOTED = r"""(?:\\?"([^"\n]{1,256}?)\\?"|'([^'\n]{1,256}+)')"""
_ARGUMENT = rf"""(?:{_QUOTED}|([^\s"'`\\;&|]{{1,256}}+))"""
_USER_AND_PASSWORD = (
    r"""(?:\\?"[^\s:"]{0,128}+:([^"\n]{1,256}?)\\?"|'[^\s:']{0,128}+:([^'\n]{1,256}+)'"""
    rf"""|[^\s:"']{{0,128}}+:{_ARGUMENT})"""
)

_VARIABLE = r"[A-Z0-9_]{0,40}(?:PASSWORD|PASSWD|_PASS|_PWD|SECRET|TOKEN|(?:API|SECRET|ACCESS)_KEY)"
_WORD_IN_PROSE = r"""[`"']?([^\s`"',;]{5,255}[^\s`"',;.!:)])"""

_RULES = (
    _rule(
        "hooks",
        r"(?:hooks\.slack\.com/(?:services|workflows|triggers)|discord(?:app)?\.com/api/webhooks"
        r"|webhook\.office\.com/webhookb2)/([\w/@+-]{20,}+)",
    ),
    # The digests of old stores were cut before they were redacted, and so may end inside a password.
    _rule("://", r"""://[^\s:/"']{0,128}+:(?:([^\s/?"']{1,256})@|(?!\d++ )([^\s/?"'@]{1,256}+) \[…\])"""),
    _rule("://", r"""://[\w.%-]{0,128}+:(?!\d++[/?])([\w+/?=#!%-]{8,256}+)@""", _looks_random),  # not escaped
    _rule("://", r"://([\w-]{20,256}+)@", _is_surely_random),
    _rule("bearer basic", r"\b(?:Bearer|bearer|Basic) ([\w.~+/-]{12,}+={0,2})", _looks_random),
    _rule("authorization", r"""(?i)authorization\\?["']?: ?\\?["']?(?:\w{1,16} )?([\w.~+/=-]{12,}+)""", _looks_random),
    _Rule(
        ("cookie", "curl"),
        re.compile(
            r"""(?:(?i:cookie)\\?["']? ?[:=] ?|--cookie[ =]| -b )\\?["']?((?:[\w.-]{1,128}+=[^\s;"'\\]*+(?:; ?)?)++)"""
        ),
        _cookies,
    ),
    _rule(
        "pass pwd",
        r"(?<![\w-])(?:--(?!no-|ask-|prompt-|skip-)(?:[a-z]{1,16}-){0,2}(?:password|passwd|passphrase)|--pass|--pwd"
        rf"|-(?:store|key)pass|-[Pp]assword)[ =]{_ARGUMENT}",
        _is_password,
    ),
    _rule(
        "token secret key",
        r"(?:(?<![\w-])--(?:[a-z]{1,16}-){0,2}(?:token|secret|(?:api|access|secret|auth|account)-?key)"
        rf"|\bset [\w./:-]{{0,64}}(?i:secret_access_key|token|secret)) {_ARGUMENT}",
        _looks_random,
    ),
    _rule("mysql mariadb 7z", _option(r"mysql\w{0,8}|mariadb|7za?", "-p") + _ARGUMENT),
    _rule(
        "sshpass cqlsh mongo login",
        _option(
            r"sshpass|cqlsh|mongo(?:sh|dump|restore|export|import)|(?:docker|podman|registry|az|oc|cf) login", "-p ?"
        )
        + _ARGUMENT,
        _is_password,
    ),
    _rule("-cli", _option("(?:redis|valkey)-cli", "-a ") + _ARGUMENT, _is_password),
    _rule("sqlcmd zip mosquitto", _option(r"sqlcmd|(?:un)?zip|mosquitto_[ps]ub", "-P ?") + _ARGUMENT, _is_password),
    _rule("ldap", _option("ldap[a-z]{3,8}", "-w ?") + _ARGUMENT, _is_password),
    _rule("pass:", rf"-pass(?:in|out|word)? pass:{_ARGUMENT}"),
    _rule("curl", _option("curl", "-[A-Za-z]{0,6}[uU] ?|--(?:proxy-)?user[ =]") + _USER_AND_PASSWORD),
    _rule("http", r"\b(?:https?|xh) (?:[^\s|;&]{1,128}+ ){0,4}?(?:-a |--auth[ =])" + _USER_AND_PASSWORD),
    _rule("lftp smbclient", _option("lftp|smbclient", r"""-[uU] ?[^\s,%"']{1,128}+[,%]""") + _ARGUMENT),
    _rule("sqlplus", _option("sqlplus", r"\w{1,64}+/") + r"([^\s@/]{1,256}+)@"),
    _rule(
        "htpasswd",
        rf"\bhtpasswd -(?=[A-Za-z]{{0,6}}b)(?:\w{{0,6}}n\w{{0,6}}|\w{{1,6}} \S{{1,256}}+) \S{{1,64}}+ {_ARGUMENT}",
    ),
    _rule("ssh-keygen", _option("ssh-keygen", "-N ") + _ARGUMENT),
    _rule("mysqladmin", _option("mysqladmin", "password ") + _ARGUMENT, _is_password),
    _rule("secret", _option("gh secret set", "-b |--body[ =]") + _ARGUMENT),
    _rule("secret-string", rf"--secret-string[ =]{_ARGUMENT}", _looks_random),
    _rule("securestring", rf"ConvertTo-SecureString (?:-String )?{_QUOTED}"),
    _rule("requirepass masterauth", rf"\b(?:requirepass|masterauth) {_ARGUMENT}", _is_no_word),
    _rule(
        "password-stdin sudo",
        rf"\becho (?:-n )?{_ARGUMENT} ?\| ?(?:sudo -S\b|[^\n|;&]{{0,200}}?--password-stdin)",
    ),
    _rule("chpasswd", rf"\becho {_USER_AND_PASSWORD} ?\| ?(?:sudo )?chpasswd"),
    _rule(
        "pass pwd secret token key", rf"\b(?:ENV|setx|setenv|set -[gxU]{{1,3}}) {_VARIABLE} {_ARGUMENT}", _is_no_word
    ),
    _rule(
        "pass pwd secret token key",
        rf"""(?:define|setdefault|(?i:[sg]etenv)|environ\.get)\( ?\\?["']{_VARIABLE}\\?["'], ?{_QUOTED}""",
        _is_no_word,
    ),
    # Generated passwords hold the punctuation at which other values end.
    _rule(
        "pass pwd secret",
        r"""(?:PASSWORD|PASSWD|_PASS|_PWD|SECRET|SECRET_KEY)=(?=[^\s"'`\\]{1,128}?[&;(<>,]\w)"""
        r"""([^\s"'`\\]{7,255}[^\s"'`\\;,.])""",
        _is_whole_value,
    ),
    _rule("password", r"(?i:password): ((?=[\w!@#$%^*+-]{1,128}+&)[\w!@#$%^&*+-]{8,256}+)", _has_letter_and_digit),
    _rule("auth", rf"""(?:\bauth=|BasicAuth)\(\\?["'][^"'\n]{{1,128}}+["'], ?{_QUOTED}\)""", _is_no_word),
    _rule(
        "identified password",
        r"(?:(?i:identified (?:with \w{1,32} )?by|(?:with|encrypted|login|(?:user|role) \w{1,64}) password)|PASSWORD)"
        r" '([^'\n]{1,256})'",
    ),
    _rule("machine", r"\bmachine \S{1,128}+\s{1,16}+login \S{1,128}+\s{1,16}+password (\S{1,256}+)"),
    _rule("password>", r"(?i)<password>([^<\n]{1,256}+)</"),
    _rule(
        "key> secret> token>", r"(?i)<\w{0,24}(?:api_?key|secret_?key|secret|token)>([^<\n]{1,256}+)</", _looks_random
    ),
    _rule(
        "password passphrase",
        rf"(?i)\bpass(?:word|phrase) (?:(?:for|of|to) (?:\S{{1,64}}+ ){{1,4}}?)?is:? {_WORD_IN_PROSE}",
        _is_chosen_password,
    ),
    _rule(
        "password",
        rf"(?i)(?:\b(?:use|with|and)|[,/]) password {_WORD_IN_PROSE}",
        _is_chosen_password,
    ),
    _rule("key token secret", rf"(?i)\b(?:api key|token|secret) is:? {_WORD_IN_PROSE}", _is_surely_random),
)
