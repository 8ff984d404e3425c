"""The reference validates some arguments with pydantic, in lax mode. These give the same values and refusals."""

from functools import cache
from typing import Any


@cache
def _validator(kind: str) -> Any:
    # Loaded late: nearly every argument has the right type already.
    from pydantic_core import SchemaValidator

    schema: Any = {"type": kind}
    return SchemaValidator(schema)


def _lax(kind: str, value: Any, field: str) -> Any:
    try:
        return _validator(kind).validate_python(value)
    except ValueError:
        raise ValueError(f"{field} must be a valid {kind}, not {value!r}") from None


def as_int(value: Any, field: str) -> int:
    return value if type(value) is int else int(_lax("int", value, field))


def as_float(value: Any, field: str) -> float:
    return value if type(value) is float else float(_lax("float", value, field))


def as_bool(value: Any, field: str) -> bool:
    return value if type(value) is bool else bool(_lax("bool", value, field))


def as_str(value: Any, field: str) -> str:
    if type(value) is not str:
        raise ValueError(f"{field} must be a string, not {value!r}")
    return value


def as_choice(value: Any, field: str, choices: tuple[str, ...]) -> str:
    if value not in choices:
        raise ValueError(f"{field} must be one of {', '.join(choices)}, not {value!r}")
    return str(value)


def as_record(value: Any, fields: dict[str, type]) -> dict[str, Any]:
    """Just the given text and integer fields of an object, all of them required."""
    if missing := [name for name in fields if name not in value]:
        raise ValueError(f"missing {', '.join(missing)} in {value!r}")
    return {name: (as_int if kind is int else as_str)(value[name], name) for name, kind in fields.items()}
