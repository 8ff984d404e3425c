"""Reads the values of flags that several commands have."""

import re
from argparse import ArgumentTypeError
from contextlib import suppress
from typing import Any

import msgspec

from harness.live.options import Option

FUNCTION = re.compile(r"\w+(\.\w+)*:\w+(\.\w+)*")


def function_name(text: str) -> str:
    if not FUNCTION.fullmatch(text):
        raise ArgumentTypeError("give package.module:function")
    return text


def number(option: Option, text: str) -> Any:
    with suppress(ValueError):
        if option.accepts(value := option.kind(text)):
            return value
    raise ArgumentTypeError(f"give {option.wanted}")


def json_object(text: str) -> dict[str, Any]:
    """Parses a flag's JSON. The error does not quote the text, which may hold a key."""
    try:
        return msgspec.json.decode(text, type=dict[str, Any])
    except msgspec.DecodeError as error:
        raise ArgumentTypeError(f"give a JSON object ({error})") from None
