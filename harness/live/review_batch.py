"""Reviews many trials at once in this process, under one budget."""

import threading
from collections.abc import Generator, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from itertools import islice
from typing import Any

from harness.explain.reviews import ModelReview
from harness.live.budget import MemoryLedger
from harness.live.calls import CallError, FatalError
from harness.live.governor import Governor
from harness.live.reviewer import review
from harness.live.specs import ModelSpec
from harness.live.trial import LiveModels

AT_ONCE = 8
Outcome = ModelReview | CallError


def review_all(
    cases: Iterator[tuple[int, dict[str, Any]]], spec: ModelSpec, ledger: MemoryLedger
) -> Generator[tuple[int, Outcome], None, None]:
    """Gives each case's number and outcome as it arrives. After a `FatalError`, such as a spent budget, none starts."""
    governor, closed = Governor(AT_ONCE), threading.Event()

    def pause(seconds: float) -> None:
        if closed.wait(seconds):
            raise CallError("The reviews were interrupted.")

    def one(number: int, case: dict[str, Any]) -> tuple[int, Outcome]:
        try:
            return number, review(case, spec.name, LiveModels({"judge": spec}, pause, governor, ledger))
        except CallError as error:
            return number, error

    running: set[Future[tuple[int, Outcome]]] = set()
    with ThreadPoolExecutor(AT_ONCE) as pool:
        try:
            while running := running | {pool.submit(one, *each) for each in islice(cases, AT_ONCE - len(running))}:
                finished, running = wait(running, return_when=FIRST_COMPLETED)
                for number, outcome in map(Future.result, finished):
                    if isinstance(outcome, FatalError):
                        cases = iter(())
                    yield number, outcome
        finally:
            closed.set()
