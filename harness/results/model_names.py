"""When two names are one model: if they differ only in spelling, or are listed together in model_names.toml."""

import re
import tomllib
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

#: As Bedrock and the reference's voice runs name a provider.
_OTHER_PREFIXES = (
    r"(?:(?:us|eu|apac|global)\.)?(?:anthropic|amazon|meta|mistral|openai)\.(?=[a-z]\w*-|o\d)"
    r"|(?:anthropic|gemini|openai|xai):(?=[a-z]+[-\d])"
)
_SEPARATORS = re.compile(r"[\s.\-\u2010-\u2015]+")
_DATE = re.compile(r"[-@_ .](20\d\d[-. ]?\d\d[-. ]?\d\d)(?:-v\d:\d)?$")
_HYPHENATED_DATE = re.compile(r"(?<=-)(20\d\d)-(\d\d)-(\d\d)$")
_BEDROCK_VERSION = re.compile(r"-v\d:\d$")
_LONGEST = 200


class _BuiltIn(NamedTuple):
    prefix: re.Pattern[str]
    #: A model's spelling, by that of each of its other ids.
    models: dict[str, str]


@cache
def _built_in() -> _BuiltIn:
    content = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    providers = "|".join(map(re.escape, content["providers"].split()))
    prefix = re.compile(rf"(?:(?:{providers})/(?=.))*(?:{_OTHER_PREFIXES})?", re.IGNORECASE)
    return _BuiltIn(prefix, {_plain(each): _plain(model) for model, ids in content["ids"].items() for each in ids})


def _plain(name: str) -> str:
    return _HYPHENATED_DATE.sub(r"\1\2\3", _SEPARATORS.sub("-", name.lower()).strip("-"))


def without_provider(name: str) -> str:
    """Of `azure/gpt-4o`, the last part. In "A/B test" or `openai//ckpt/run7/hf`, other slashes are part of the name."""
    return _built_in().prefix.sub("", name.strip(), count=1)


def spelling(name: str) -> str:
    """A name with no provider's prefix, in lower case, with a hyphen for each space or dot and a date as digits."""
    return _plain(without_provider(name))[:_LONGEST] or "unnamed"


@lru_cache(maxsize=4096)
def model_key(name: str) -> str:
    """The spelling of the model that a name stands for: `gpt-4-1` for `azure/gpt-4.1-2025-04-14`."""
    spelled = spelling(name)
    # Vertex and Bedrock write a maker's dated id in their own ways.
    return _built_in().models.get(_BEDROCK_VERSION.sub("", spelled).replace("@", "-"), spelled)


def short_name(name: str) -> str:
    """A name as it is shown: with no provider, and with no date where that is known to be the same model."""
    bare = without_provider(name)
    undated = _DATE.sub("", bare)
    return undated if model_key(undated) == model_key(name) else bare


def snapshot_of(name: str) -> str:
    """The date that ends a model's name, as eight digits, if it has one."""
    date = _DATE.search(name.strip().lower())
    return re.sub(r"\D", "", date[1]) if date else ""
