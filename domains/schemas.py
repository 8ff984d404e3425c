"""The tools that a model is offered, as OpenAI function schemas."""

import inspect
import re
from collections.abc import Iterator
from functools import cache
from typing import Any, get_type_hints

from domains.domain import Domain
from domains.edition2024 import Domain2024
from domains.official import OfficialDomain
from domains.reference import Signature, reference_tools
from domains.tasks import Side, Task
from domains.toolkit import Tool

Schema = dict[str, Any]
#: The tool of the 2026 edition that the wheel lacks. Its wording, and its place in the list, are protocol.
_ITEM_DETAILS = Signature(
    "get_item_details",
    "Get the inventory details of an item.\n\nArgs:\n    item_id: The item id, such as '6086499569'. "
    "Be careful the item id is different from the product id.",
    {"item_id": (str, ...)},
)


@cache
def tool_schemas(domain: Domain, side: Side) -> list[Schema]:
    """One side's tools: an official one as the reference describes it, and any other by its signature and docstring."""
    kit = domain.user_tools if side == "user" else domain.agent_tools
    if kit is None:
        return []
    if isinstance(domain, Domain2024):
        return domain.tool_schemas()
    if (given := domain.schemas(side)) is not None:
        return given
    signatures = {each.name: each for each in _official(domain, side)}
    signatures |= {name: _signature_of(tool) for name, tool in kit.tools.items() if name not in signatures}
    return [schema_of(signature) for name, signature in signatures.items() if name in kit.tools]


def user_schemas(domain: Domain, task: Task) -> list[Schema]:
    """The user's tools in one task, which may name those that it gives them."""
    schemas = tool_schemas(domain, "user")
    if not domain.remote or not isinstance(task.user_tools, list):
        return schemas
    named = [schema for schema in schemas if schema["function"]["name"] in task.user_tools]
    # The reference gives a user no tools at all if the task names an unknown one.
    return named if len(named) == len(set(map(str, task.user_tools))) else []


def in_official_words(domain: Domain, error: str) -> str:
    """An error as the reference words it. Python's complaint at a call's arguments names the tool's class."""
    if complaint := re.match(r"Error: (\w+)\.(\w+)\(\)", error):
        if isinstance(domain, Domain2024):
            return f"Error: {complaint[2].title().replace('_', '')}.invoke(){error[complaint.end() :]}"
        for signature in (*_official(domain, "assistant"), *_official(domain, "user")):
            if signature.name == complaint[2]:
                return error.replace(complaint[1], signature.owner, 1)
    return error


def _official(domain: Domain, side: Side) -> Iterator[Signature]:
    if not isinstance(domain, OfficialDomain) or (side == "user" and not domain.user_tables):
        return
    for signature in reference_tools(domain.folder, side):
        yield signature
        if signature.name == "get_product_details":
            yield _ITEM_DETAILS._replace(owner=signature.owner)


def schema_of(signature: Signature) -> Schema:
    # Loaded late: only what is sent to a model needs them.
    import docstring_parser
    import pydantic

    doc = docstring_parser.parse(signature.docstring)
    described = {parameter.arg_name: parameter.description for parameter in doc.params}
    # Under an alias, since a parameter may have a name that pydantic keeps for itself.
    fields: dict[str, Any] = {
        f"field_{number}": (kind, pydantic.Field(default, alias=name, description=described.get(name)))
        for number, (name, (kind, default)) in enumerate(signature.parameters.items())
    }
    function = {
        "name": signature.name,
        "description": "\n\n".join(filter(None, [doc.short_description, doc.long_description])) or signature.name,
        "parameters": pydantic.create_model("parameters", **fields).model_json_schema(),
    }
    return {"type": "function", "function": function}


def _signature_of(tool: Tool) -> Signature:
    hints = get_type_hints(tool.function, include_extras=True)
    _, *parameters = inspect.signature(tool.function).parameters.values()
    return Signature(
        tool.name,
        inspect.getdoc(tool.function) or "",
        {
            each.name: (hints.get(each.name, Any), ... if each.default is each.empty else each.default)
            for each in parameters
            if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
        },
    )
