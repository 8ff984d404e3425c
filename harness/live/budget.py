"""Keeps a run within its budget and token cap, by reserving each call's likely cost before it starts."""

import random
import threading
from collections.abc import Callable
from typing import NamedTuple, Protocol

import msgspec

from harness.live.calls import FatalError, Reply, Request, Role
from harness.live.estimates import CHARACTERS_A_TOKEN, TOKENS_A_REPLY
from harness.live.specs import ModelSpec, SpecError, SpecsByRole

#: What is reserved for the reply of a model that has given none yet, and may think.
TOKENS_A_FIRST_REPLY = 8000
#: Calls that are in flight together reserve this many times their likely cost.
MARGIN = 2
LONGEST_WAIT_SECONDS = 0.5


class BudgetError(FatalError):
    """What is left will not pay for the next call."""


class Spending(NamedTuple):
    dollars: float = 0
    tokens: int = 0

    def plus(self, other: "Spending") -> "Spending":
        return Spending(self.dollars + other.dollars, self.tokens + other.tokens)


NOTHING = Spending()


class Balance(NamedTuple):
    """A run's limits, and what it has spent."""

    budget: float | None = None
    token_cap: int | None = None
    spent: Spending = NOTHING
    unpriced_replies: int = 0

    @property
    def is_limited(self) -> bool:
        return self.budget is not None or self.token_cap is not None

    def refusal(self, more: Spending = NOTHING) -> str | None:
        """Why the run cannot go on to spend that much more, if it cannot."""
        after = self.spent.plus(more)
        if self.budget is not None and (self.spent.dollars >= self.budget or after.dollars > self.budget):
            return f"The budget of ${self.budget:g} is spent, to within one call. Raise it to go on."
        if self.token_cap is not None and (self.spent.tokens >= self.token_cap or after.tokens > self.token_cap):
            return f"The cap of {self.token_cap:,} tokens is reached, to within one call. Raise it to go on."
        if self.budget is not None and self.token_cap is None and self.unpriced_replies:
            return "A reply came with no cost, so the budget cannot be kept. Set a token cap to go on."
        return None

    def check(self, specs: SpecsByRole) -> None:
        """Raises `SpecError` unless a run of these models can start, and its limits can stop it."""
        if refusal := self.refusal():
            raise SpecError(refusal)
        if self.budget is not None and self.token_cap is None:
            for spec in specs.values():
                if not spec.function and spec.price is None:
                    advice = "Under a budget it needs a price or a token cap."
                    raise SpecError(f"The price of {spec.name} is unknown. {advice}")


class Ledger(Protocol):
    """One trial's hand in its run's books."""

    def balance(self) -> Balance:
        """The latest that is known. It is asked just before each call, and may raise to prevent that."""

    def hold(self, amount: Spending) -> tuple[Balance, Spending]:
        """Makes this the trial's reservation. Only then does it read the balance, and what the other trials hold."""

    def settle(self, role: Role, reply: Reply) -> None:
        """Adds a reply's cost. Only then does it drop the trial's reservation."""


class MemoryLedger:
    """A run's books in memory. It is the `Ledger` of every trial, and tells them apart by their threads."""

    def __init__(self, budget: float | None = None, token_cap: int | None = None) -> None:
        self._balance = Balance(budget, token_cap)
        self._held: dict[int, Spending] = {}
        self._lock = threading.Lock()

    def balance(self) -> Balance:
        return self._balance

    def hold(self, amount: Spending) -> tuple[Balance, Spending]:
        with self._lock:
            self._held.pop(threading.get_ident(), None)
            others = Spending(*map(sum, zip(*self._held.values(), strict=True)))
            self._held[threading.get_ident()] = amount
            return self._balance, others

    def settle(self, role: Role, reply: Reply) -> None:
        with self._lock:
            self._balance = self._balance._replace(
                spent=self._balance.spent.plus(Spending(reply.cost or 0, reply.tokens)),
                unpriced_replies=self._balance.unpriced_replies + (reply.cost is None),
            )
            self._held.pop(threading.get_ident(), None)


class Forecast:
    """What a call to one model is likely to cost, going by the dearest of its replies so far."""

    def __init__(self) -> None:
        self._tokens_a_byte = 0.0
        self._longest_reply = 0

    def learn(self, request: Request, reply: Reply) -> None:
        self._tokens_a_byte = max(self._tokens_a_byte, (reply.prompt_tokens or 0) / _size(request))
        self._longest_reply = max(self._longest_reply, reply.completion_tokens or 0)

    def of(self, spec: ModelSpec, request: Request) -> tuple[Spending, Spending]:
        """The likely cost, and what to reserve."""
        prompt, price = round(_size(request) * (self._tokens_a_byte or 1 / CHARACTERS_A_TOKEN)), spec.price

        def cost(prompt: int, reply: int) -> Spending:
            return Spending(price.of(prompt, reply) if price else 0, prompt + reply)

        longest = self._longest_reply
        return cost(prompt, longest or TOKENS_A_REPLY), cost(MARGIN * prompt, MARGIN * longest or TOKENS_A_FIRST_REPLY)


class Reservations:
    """Reserves the costs of one process's calls to a run's models.

    Each trial writes its reservation before it reads the others', so no two can count on the same money, and no lock
    is needed across processes. Those that find no room wait in line, since a crowd that all kept trying would only
    ever see each other's attempts.
    """

    def __init__(self) -> None:
        self._line = threading.Lock()

    def make(
        self, ledger: Ledger, costs: Callable[[], tuple[Spending, Spending]], wait: Callable[[float], None]
    ) -> None:
        """Returns once a call's cost is reserved, waiting while others hold what is left. Raises `BudgetError`."""
        if not self._line.locked() and _try_to_reserve(ledger, *costs()):
            return
        with self._line:
            # Either raises if the run was stopped while this call stood in line.
            wait(0)
            ledger.balance()
            seconds = 0.01
            while not _try_to_reserve(ledger, *costs()):
                seconds = min(2 * seconds, LONGEST_WAIT_SECONDS)
                wait(seconds * random.uniform(0.5, 1))


def _try_to_reserve(ledger: Ledger, likely: Spending, reservation: Spending) -> bool:
    """A call that has the run to itself needs room only for its likely cost."""
    balance, others = ledger.hold(reservation)
    refusal = balance.refusal(likely)
    if not refusal and (others == NOTHING or not balance.refusal(others.plus(reservation))):
        return True
    ledger.hold(NOTHING)
    if refusal:
        raise BudgetError(refusal)
    return False


def _size(request: Request) -> int:
    return len(msgspec.json.encode(request))
