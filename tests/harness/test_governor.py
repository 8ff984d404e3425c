"""A run's pace and budget, against a real server."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest

from harness.live.budget import BudgetError, MemoryLedger
from harness.live.calls import Request
from harness.live.governor import Governor
from harness.live.pace import FIRST_PACE, HIGHEST_PACE
from harness.live.prices import Price
from harness.live.specs import ModelSpec
from harness.live.trial import LiveModels
from tests.provider import CALL_COST, Crowd, Failure, Provider, says

REQUEST = Request([{"role": "user", "content": "word " * 800}])


def play(provider, governor, ledger, trials, calls):
    """Gives how many trials the budget stopped."""
    specs = {"agent": ModelSpec(name="openai/agent", base_url=provider.url, own_price=Price(1e-6, 2e-6), retries=30)}

    def trial(_):
        models = LiveModels(specs, lambda seconds: time.sleep(min(seconds, 0.02)), governor, ledger)
        try:
            for _ in range(calls):
                models.ask("agent", lambda: REQUEST)
        except BudgetError:
            return True
        return False

    with ThreadPoolExecutor(trials) as pool:
        return sum(pool.map(trial, range(trials)))


def slowly(_):
    time.sleep(0.03)
    return says("Hi")


def test_the_pace_starts_low_and_rises_while_nothing_is_refused():
    governor, crowds, answer = Governor(), [], Crowd(slowly, FIRST_PACE + 1, after=FIRST_PACE)
    with Provider(lambda each: crowds.append((len(provider.answered), provider.in_flight)) or answer(each)) as provider:
        play(provider, governor, MemoryLedger(), trials=32, calls=5)
    assert all(in_flight <= FIRST_PACE + answered + 1 for answered, in_flight in crowds)
    assert (governor.pace.limit, provider.most_in_flight > FIRST_PACE) == (HIGHEST_PACE, True)


def test_the_pace_settles_near_what_the_provider_allows():
    governor, places = Governor(), threading.Semaphore(6)
    has_refused, asked = threading.Event(), count()

    def answer(request):
        if not places.acquire(blocking=False):
            has_refused.set()
            return Failure(429)
        # Or, on a busy machine, the calls might never overlap enough to be refused.
        if next(asked) >= FIRST_PACE:
            has_refused.wait(120)
        reply = slowly(request)
        places.release()
        return reply

    with Provider(answer) as provider:
        play(provider, governor, MemoryLedger(), trials=30, calls=8)
    assert len(provider.answered) == 240
    assert 0 < len(provider.requests) - 240 < 60


def test_a_given_concurrency_is_kept():
    with Provider(Crowd(slowly, 3)) as provider:
        play(provider, Governor(3), MemoryLedger(), trials=12, calls=2)
    assert provider.most_in_flight == 3


@pytest.mark.parametrize("limit", [{"budget": 40.5 * CALL_COST}, {"token_cap": 42_500}])
def test_a_limit_holds_however_many_calls_want_to_start(limit):
    with Provider(Crowd(slowly, 2, after=1)) as provider:
        assert play(provider, Governor(64), ledger := MemoryLedger(**limit), trials=64, calls=3)
    assert (len(provider.requests), ledger.balance().spent.tokens) == (40, 42_000)
    assert provider.most_in_flight > 1


class SlowBooks(MemoryLedger):
    """Like a database, it serves one at a time, and takes a moment."""

    holds, queue = 0, threading.Lock()

    def hold(self, amount):
        with self.queue:
            self.holds += 1
            assert self.holds < 1500, "The calls that wait for money only get in each other's way."
            time.sleep(0.001)
            return super().hold(amount)


def test_a_crowd_that_waits_for_money_spends_it():
    with Provider(lambda _: says("Hi")) as provider:
        assert play(provider, Governor(64), SlowBooks(budget=10.5 * CALL_COST), trials=64, calls=1) == 54
    assert len(provider.requests) == 10
