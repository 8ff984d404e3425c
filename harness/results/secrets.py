"""Removes keys, tokens, auth headers and endpoint addresses from what a file says about how it was run."""

import os
import re
from functools import lru_cache
from typing import Any

from ahocorasick_rs import BytesAhoCorasick, MatchKind

REMOVED = "[removed]"

_SECRET_NAME = re.compile(
    r"key|token|secret|passw|credential|auth|header|cookie|signature|session|_base$|url|uri$|endpoint|host|proxy"
    r"|organization|project|account|deployment|tenant|client|_arn$|cert|pwd|bearer|jwt|server|address|apibase|query",
    re.I,
)
# Narrower, for fields of any kind: `author_email` and `auth_classification` are no secrets.
_KEY_NAME = re.compile(r"((api|access|secret|private).?(key|token)|secret|authorization|api_base|base_url)$", re.I)
_SECRET_ENDING = re.compile(
    r"(key|secret|passw(or)?d|pwd|credential|header|cookie|url|uri|endpoint|host|hostname|proxy|signature)s?$"
    r"|(token|auth|bearer|jwt|dsn|_arn|key_id|organization|connection_string|environ|env_vars)$",
    re.I,
)
_KEY = re.compile(
    r"(?<![\w+/-])(?:(?:c?sk|xai|nvapi|pplx)-[\w*.-]{12,}|(?:hf|gsk|ghp|r8|fw)_[A-Za-z0-9]{20,}|AIza[\w-]{30,}"
    r"|A[KS]IA[A-Z0-9]{16}|(?:ya29\.|tgp_v1_|github_pat_)[\w.-]{20,}|ABSK[\w+/=]{20,}|eyJ[\w-]{10,}\.[\w.-]{10,})"
    r"|(?<=Bearer )(?=[\w.~+/=-]{0,40}[\d_-])[\w.~+/=-]{8,}|(?<=PRIVATE KEY-----)[\w\s+/=\\]{20,}"
)
_ASSIGNED = re.compile(
    r"""((?:key|token|secret|password|authorization|cookie|credentials?|api_base|base_url|endpoint|host)"""
    r"""(?:(?: provided| is)?\\?["']?\s{0,4}[:=]\s{0,4}|["'], (?=b?["']))"""
    r"""(?:b?\\?["'])?(?:Bearer |Basic |Token )?)[^\s"'\\,;)}\[]+""",
    re.I,
)
_ADDRESS = re.compile(
    r"""\b[a-z]{2,12}://(?!(?:docs\.litellm\.ai|github\.com)/)[^\s"'<>\\)]+|\b\d{1,3}(?:\.\d{1,3}){3}\b(?::\d+)?"""
    r"""|(?<![\w.-])[\w.-]+(?:\.(?:internal|local|corp|lan|svc|azure\.com|amazonaws\.com|huggingface\.cloud)\b"""
    r"""|\.[a-z]{2,}(?<!\.py):\d{2,5}\b)[\w.:/-]*|(?<=[a-z]-\d:)\d{12}(?=:)"""
    r"""|(?<![\w:])(?:(?:[\da-f]{1,4}:){7}|(?:[\da-f]{1,4}:){1,6}:(?:[\da-f]{1,4}:){0,5})[\da-f]{1,4}\b"""
    r"""|(?<=Bearer )[^\s"'\\\[]+|(?<=host )[\w.-]+:\d+|(?:(?<=resolve ')|(?<=valid for '))[\w.-]+""",
)
_OPAQUE = re.compile(
    r"(?<![A-Za-z0-9])(?:(?=[A-Za-z]*\d)(?=\d*[A-Za-z])[A-Za-z0-9]{24,}|[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12})"
)
_HOST = re.compile(r"://(?:[^/@\s]{1,200}@)?([\w.-]+)")
# A plain search for these is far quicker than the patterns, and most trials hold none.
_KEY_HINTS = (
    *(b"sk-", b"xai-", b"nvapi-", b"pplx-", b"hf_", b"gsk_", b"ghp_", b"r8_", b"fw_", b"AIza", b"AKIA", b"ASIA"),
    *(b"ya29.", b"tgp_v1_", b"github_pat_", b"ABSK", b"eyJ", b"Bearer ", b"PRIVATE KEY"),
)
_FIELD_HINTS = (b'key"', b'api_base"', b'uthorization"')
_HINTS = (*_KEY_HINTS, *_FIELD_HINTS)
# The library uses vector instructions only for many patterns, matched leftmost, so one search serves every caller.
_HINT_SEARCH = BytesAhoCorasick(_HINTS, matchkind=MatchKind.LeftmostFirst)
_SEARCHED_AT_ONCE, _LONGEST_HINT = 2**20, max(map(len, _HINTS))
_FIELD = re.compile(r'"[\w-]{0,30}(?:api.key|access_key|api_base|authorization)"\s{0,4}:\s{0,4}"[^"]', re.I)
#: What to look for around each hint.
_IN_TEXT = dict.fromkeys(_KEY_HINTS, _KEY)
_IN_JSON = dict.fromkeys(_FIELD_HINTS, _FIELD) | {b"sk-": _KEY}


class Scrubber:
    """Removes secrets from one file. One that is seen in its model arguments is removed wherever else it shows."""

    def __init__(self) -> None:
        #: The longest first, as one may hold another.
        self.known: list[str] = []

    def arguments(self, value: Any, *, secret: bool = False) -> Any:
        """Model arguments, without any text that is named or shaped like a secret."""
        if isinstance(value, dict):
            return {
                self.text(name): self.arguments(item, secret=secret or bool(_SECRET_NAME.search(name)))
                for name, item in value.items()
            }
        if isinstance(value, list):
            return [self.arguments(item, secret=secret) for item in value]
        if not isinstance(value, str) or not value:
            return value
        if not secret:
            return self.diagnostic(value)
        for known in (value.removeprefix("Bearer "), *_HOST.findall(value)):
            # Short values and plain words ("EMPTY", "application/json") would match innocent text.
            if len(known) >= 8 and re.search(r"[\d_:.-]", known) and len(self.known) < 100:
                self.known = sorted({*self.known, known}, key=lambda each: (-len(each), each))
        return REMOVED

    def text(self, text: str) -> str:
        """Dialogue or reasoning, without what is certainly a secret."""
        for secret in self.known:
            text = text.replace(secret, REMOVED)
        return _KEY.sub(REMOVED, text)

    def name(self, name: str) -> str:
        """A model's name, without any address that it is or holds."""
        return _ADDRESS.sub(REMOVED, self.text(name))

    def remark(self, text: str) -> str:
        """The text of an unknown field, without secrets and addresses, but with its ids and hashes."""
        return _ASSIGNED.sub(rf"\1{REMOVED}", self.name(text))

    def diagnostic(self, text: str) -> str:
        """An error or traceback, without anything that may be a secret or an address."""
        return _OPAQUE.sub(REMOVED, self.remark(text))

    def finds_in(self, text: str) -> bool:
        """Whether `text` would change this, at a fraction of its cost."""
        return any(secret in text for secret in self.known) or _near(text.encode(), _IN_TEXT)


@lru_cache(maxsize=1024)
def is_key_name(name: str) -> bool:
    """Whether a field of this name is a secret wherever it stands."""
    return bool(_KEY_NAME.search(name))


@lru_cache(maxsize=1024)
def is_secret_name(name: str) -> bool:
    """Whether a field of this name is a secret or an address, outside the benchmark's own data."""
    return bool(_SECRET_ENDING.search(name))


def held_in_environment() -> list[str]:
    """This process's own keys and passwords. A short value would match innocent text."""
    return [
        value for name, value in os.environ.items() if re.search("KEY|TOKEN|SECRET|PASSW", name) and len(value) >= 8
    ]


def is_named_in(raw: bytes) -> bool:
    """Whether JSON holds the commonest kinds of secret. It only decides a note, on parts that are dropped anyway."""
    return _near(raw, _IN_JSON)


def _near(raw: bytes, patterns: dict[bytes, re.Pattern[str]]) -> bool:
    seen_up_to: dict[bytes, int] = {}
    # In parts, since the library lists every hit.
    for start in range(0, len(raw), _SEARCHED_AT_ONCE):
        part = raw[start : start + _SEARCHED_AT_ONCE + _LONGEST_HINT]
        for index, offset, _ in _HINT_SEARCH.find_matches_as_indexes(part):
            hint, position = _HINTS[index], start + offset
            if hint in patterns and position >= seen_up_to.get(hint, 0):
                window = raw[max(0, position - 48) : position + 400].decode("latin-1").replace("\\n", "  ")
                if patterns[hint].search(window):
                    return True
                seen_up_to[hint] = position + 200
    return False
