"""Reads providers' keys from a `.env` file, for whoever starts a run. A site and its workers never read one."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from dotenv import dotenv_values

from harness.live.specs import ModelSpec, SpecError

_KEY = re.compile(r"_API_(KEY|TOKEN)$|^AWS_BEARER_TOKEN_BEDROCK$")
_ADDRESS = re.compile(r"_(API_BASE|BASE_URL)$")
_DETAIL = re.compile(r"_API_VERSION$|^(VERTEXAI_PROJECT|VERTEXAI_LOCATION|AWS_REGION_NAME)$")


def load_keys(file: Path = Path(".env"), *, has_loose_key: bool = False) -> list[str]:
    """Sets the providers' variables that the file has and the environment lacks, and gives their names.

    Raises `SpecError` if the file names an address that a key from elsewhere could be sent to. `has_loose_key` says
    that a model's arguments hold a key with no address of its own.
    """
    if not file.is_file():
        return []
    try:
        # With no interpolation, the file cannot copy another variable into an address or a key.
        values = dotenv_values(file, interpolate=False, encoding="utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise SpecError(f"Cannot read {file} as UTF-8 text ({type(error).__name__}).") from None
    offered = {name: value for name, value in values.items() if value and _is_for_a_provider(name)}
    new = {name: value for name, value in offered.items() if name not in os.environ}
    for name in filter(_ADDRESS.search, new):
        if has_loose_key or _would_get_another_key(name, offered):
            raise SpecError(
                f"{file} sets {name}, and a key that is not from that file could be sent there. "
                f"Export {name} if you mean that, or take it out of the file."
            )
    os.environ.update(new)
    return list(new)


def has_loose_key(arguments: Iterable[dict[str, Any] | None]) -> bool:
    """Whether any model's arguments hold a key and no address."""
    unaddressed = (each for each in arguments if each and not {"api_base", "base_url"} & each.keys())
    return any(ModelSpec.parse("a model", each, "agent")[1] for each in unaddressed)


def _is_for_a_provider(name: str) -> bool:
    is_ours = name.startswith(("TAUBOARD_", "LITELLM_"))
    return not is_ours and any(pattern.search(name) for pattern in (_KEY, _ADDRESS, _DETAIL))


def _would_get_another_key(address: str, offered: dict[str, str]) -> bool:
    own = _ADDRESS.sub("_API_KEY", address)
    # LiteLLM falls back on other variables for a provider that has no key of its own.
    reaching = [own] if own in offered else [name for name in os.environ if _KEY.search(name)]
    return any(os.environ.get(name) not in (None, "", offered.get(name)) for name in reaching)
