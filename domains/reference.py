"""Reads prompts and tool descriptions out of the reference's source. It is parsed as data, and none of it is run."""

import ast
from enum import Enum
from functools import cache
from typing import Any, Literal, NamedTuple, Optional, Union

from domains import data
from domains.syntax import parse_module
from domains.tasks import Side

_PLAIN: dict[str, Any] = {"str": str, "int": int, "float": float, "bool": bool, "dict": dict}
_GENERIC: dict[str, Any] = {"List": list, "Union": Union, "Optional": Optional, "Literal": Literal}


class Signature(NamedTuple):
    name: str
    docstring: str
    #: Each parameter's type and default, which is `...` if it has none.
    parameters: dict[str, tuple[Any, Any]]
    #: The class that has it as a method.
    owner: str = ""


class Module:
    """One source file of the wheel."""

    def __init__(self, name: str) -> None:
        self.tree = parse_module(data.wheel_file(name))
        # Built once, or a type that is named twice would be two types in a schema.
        self._named_type = cache(lambda name: self._value(self.definition(name)))

    def definition(self, name: str) -> ast.AST:
        """The class or function of this name, or the value first assigned to it."""
        for node in ast.walk(self.tree):
            match node:
                case ast.ClassDef(name=found) | ast.FunctionDef(name=found) if found == name:
                    return node
                case ast.Assign(targets=[ast.Name(id=found)], value=value) if found == name:
                    return value
        raise LookupError(name)

    def text(self, name: str) -> str:
        """A string constant. An f-string is given as a template for `str.format`."""
        return _text(self.definition(name))

    def templates(self, function: str) -> list[str]:
        """A function's f-strings, in order, with positional fields."""
        found = [node for node in ast.walk(self.definition(function)) if isinstance(node, ast.JoinedStr)]
        return [_text(node) for node in sorted(found, key=lambda node: node.lineno)]

    def signature(self, function: ast.AST) -> Signature:
        """A function's signature, with the types that its annotations name taken from this module."""
        assert isinstance(function, ast.FunctionDef)
        named = [each for each in function.args.args if each.arg != "self"]
        defaults = [ast.literal_eval(each) for each in function.args.defaults]
        defaults = [...] * (len(named) - len(defaults)) + defaults
        parameters = {
            each.arg: (self._value(each.annotation), default) for each, default in zip(named, defaults, strict=True)
        }
        return Signature(function.name, ast.get_docstring(function) or "", parameters)

    def _value(self, node: ast.AST | None) -> Any:
        match node:
            case ast.Constant(value=value):
                return value
            case ast.Name(id=name):
                return _PLAIN.get(name) or _GENERIC.get(name) or self._named_type(name)
            case ast.Attribute(value=enum, attr=member):
                return self._value(enum)[member]
            case ast.Subscript(value=generic, slice=arguments):
                return self._value(generic)[self._value(arguments)]
            case ast.Tuple(elts=items):
                return tuple(map(self._value, items))
            case ast.BinOp(left=left, op=ast.BitOr(), right=right):
                return self._value(left) | self._value(right)
            case ast.Call(func=ast.Name(id="Field"), args=arguments, keywords=keywords):
                # Loaded late: only what is sent to a model needs it.
                import pydantic

                options = {str(each.arg): self._value(each.value) for each in keywords}
                return pydantic.Field(*map(self._value, arguments), **options)
            case ast.ClassDef():
                return self._class(node)
        raise ValueError(f"The reference has a type that cannot be read: {node and ast.unparse(node)}")

    def _class(self, node: ast.ClassDef) -> Any:
        import pydantic

        bases = {ast.unparse(base) for base in node.bases}
        if "Enum" in bases:
            assigned = [each for each in node.body if isinstance(each, ast.Assign)]
            members = {ast.unparse(each.targets[0]): self._value(each.value) for each in assigned}
            return Enum(node.name, members, type=str)
        fields: dict[str, Any] = {
            ast.unparse(each.target): (self._value(each.annotation), self._value(each.value))
            for each in node.body
            if isinstance(each, ast.AnnAssign)
        }
        config = pydantic.ConfigDict(extra="forbid") if "BaseModelNoExtra" in bases else None
        return pydantic.create_model(node.name, __config__=config, __doc__=ast.get_docstring(node), **fields)


@cache
def reference_tools(folder: str, side: Side) -> list[Signature]:
    prefix = f"domains/{folder}/{'user_' if side == 'user' else ''}"
    tools, types = Module(f"{prefix}tools.py"), Module(f"{prefix}data_model.py")
    return [
        types.signature(method)._replace(owner=kit.name)
        for kit in tools.tree.body
        if isinstance(kit, ast.ClassDef)
        for method in kit.body
        if isinstance(method, ast.FunctionDef) and any("is_tool" in ast.unparse(each) for each in method.decorator_list)
    ]


def _text(node: ast.AST) -> str:
    match node:
        case ast.Constant(value=str(text)):
            return text
        case ast.Call(func=ast.Attribute(value=text_node, attr="strip")):
            return _text(text_node).strip()
        case ast.JoinedStr(values=parts):
            return "".join(_text(part) if isinstance(part, ast.Constant) else "{}" for part in parts)
    raise ValueError(f"The reference has a text that cannot be read: {ast.unparse(node)}")
