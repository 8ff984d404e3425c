"""What is asked of a model, what it answers, and the ways in which a call can fail. A model is one callable."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from msgspec import Struct

Role = Literal["agent", "user", "judge"]
ROLES: tuple[Role, ...] = ("agent", "user", "judge")
#: Why a reply is lost or partial, by its finish reason or by the provider's error.
Fault = Literal["filtered", "cut_off", "overflow", "malformed"]
#: A message in OpenAI's chat format.
Chat = dict[str, Any]


class Request(NamedTuple):
    messages: list[Chat]
    tools: list[dict[str, Any]] | None = None
    tool_choice: str | None = None
    seed: int | None = None


class RawCall(Struct, omit_defaults=True):
    id: str
    name: str
    #: As the model wrote them, which may not be JSON.
    arguments: str
    private: dict[str, Any] = {}


class Reply(Struct, kw_only=True, omit_defaults=True):
    content: str | None = None
    calls: list[RawCall] = []
    reasoning: str | None = None
    #: Reasoning blocks and their signatures, which go back to the model that wrote them, and to no other.
    private: dict[str, Any] = {}
    fault: Fault | None = None
    #: What the provider said of the fault, with no secret in it.
    error: str | None = None
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    #: In dollars. None is unknown.
    cost: float | None = None
    seconds: float | None = None
    timestamp: str | None = None

    @property
    def is_empty(self) -> bool:
        return not self.calls and not (self.content or "").strip()

    @property
    def tokens(self) -> int:
        return (self.prompt_tokens or 0) + (self.completion_tokens or 0)


Model = Callable[[Request], Reply]
#: Gives a role's next reply. The request is built only on demand, as a saved or scripted reply needs none.
Ask = Callable[[Role, Callable[[], Request]], Reply]


class CallError(Exception):
    """A call failed, so its trial cannot go on for now. The message holds no secret."""


class TransientError(CallError):
    """The same call may succeed later."""

    def __init__(self, message: str, retry_after: float | None = None, status: int | None = None) -> None:
        super().__init__(message)
        self.retry_after, self.status = retry_after, status


class FatalError(CallError):
    """Every call to this model will fail: the key is bad, or there is no such model."""


def total_cost(replies: list[Reply]) -> float | None:
    costs = [reply.cost for reply in replies if reply.cost is not None]
    return sum(costs) if costs and len(costs) == len(replies) else None
