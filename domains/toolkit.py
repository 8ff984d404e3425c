"""A toolkit is a class of typed methods. Only the methods marked here can be named by a model or a file."""

from collections.abc import Callable
from typing import Any, ClassVar, Literal, NamedTuple, TypeVar

from domains.state import State

Kind = Literal["read", "write", "generic", "setup", "assertion"]
Method = TypeVar("Method", bound=Callable[..., Any])
_KIND = "__tauboard_kind__"


class ToolError(Exception):
    """A refusal whose wording is part of the protocol, so a replay must match it to the letter.

    The text of any other exception varies with Python's version, and a replay only requires an error there.
    """


class UnknownToolError(ToolError):
    def __init__(self, name: str) -> None:
        super().__init__(f"Tool '{name}' not found.")
        self.name = name


class Tool(NamedTuple):
    name: str
    kind: Kind
    function: Callable[..., Any]


def _marker(kind: Kind) -> Callable[[Method], Method]:
    def mark(method: Method) -> Method:
        setattr(method, _KIND, kind)
        return method

    return mark


read = _marker("read")
write = _marker("write")
generic = _marker("generic")
setup = _marker("setup")
assertion = _marker("assertion")


class Toolkit:
    """One side's tools over a trial's state. Each returns text, or a JSON value that is turned into text."""

    #: What a model may call.
    tools: ClassVar[dict[str, Tool]] = {}
    #: What a task's set-up actions and assertions may name: the tools, and the `setup` and `assertion` methods.
    functions: ClassVar[dict[str, Tool]] = {}

    def __init_subclass__(cls, without: tuple[str, ...] = ()) -> None:
        # An override keeps the kind of what it overrides, so it need not repeat the decorator.
        kits = [base for base in reversed(cls.__bases__) if issubclass(base, Toolkit)]
        kinds = {name: tool.kind for kit in kits for name, tool in kit.functions.items()}
        kinds |= {name: getattr(method, _KIND) for name, method in vars(cls).items() if hasattr(method, _KIND)}
        methods = {name: getattr(cls, name) for name in kinds if name not in without}
        cls.functions = {name: Tool(name, getattr(each, _KIND, kinds[name]), each) for name, each in methods.items()}
        cls.tools = {name: tool for name, tool in cls.functions.items() if tool.kind not in ("setup", "assertion")}

    def __init__(self, db: State) -> None:
        self.db = db
        #: Set only in a replay, from `Domain.replay_variants`.
        self.hints: dict[str, Any] = {}
