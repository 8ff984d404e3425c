"""What all the calls of one run pass through, with or without a database: its pace and its budget."""

from collections.abc import Callable
from functools import partial

from harness.live import llm
from harness.live.budget import NOTHING, Forecast, Ledger, Reservations
from harness.live.calls import ROLES, Reply, Request, Role
from harness.live.pace import Pace
from harness.live.specs import ModelSpec


class Governor:
    """Shared by the trials of a run that are played in this process. With no `concurrency` it finds one."""

    def __init__(self, concurrency: int | None = None) -> None:
        self.pace = Pace(concurrency)
        self._reservations = Reservations()
        self._forecasts = {role: Forecast() for role in ROLES}

    def call(
        self,
        role: Role,
        spec: ModelSpec,
        request: Request,
        *,
        ledger: Ledger,
        wait: Callable[[float], None],
        trial_began: float,
    ) -> Reply:
        """One try, once it has a place and its cost is reserved. Raises a `CallError`, which may be `BudgetError`."""
        forecast = self._forecasts[role]
        # The place comes first, so that whoever holds money is always on the way to giving it back.
        with self.pace.turn(trial_began):
            if is_limited := ledger.balance().is_limited:
                self._reservations.make(ledger, partial(forecast.of, spec, request), wait)
            try:
                with self.pace.learning():
                    reply = llm.complete(spec, request)
            except Exception:
                if is_limited:
                    ledger.hold(NOTHING)
                raise
            if is_limited:
                forecast.learn(request, reply)
            ledger.settle(role, reply)
        return reply
