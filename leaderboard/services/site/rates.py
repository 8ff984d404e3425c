"""Rate limits. They are counted in the database, so they hold across processes and machines."""

import math
import threading
import time
from collections import Counter
from datetime import timedelta

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from leaderboard.models.accounts import Usage

MINUTE, HOUR = 60, 3600


class OverLimitError(Exception):
    """`wait` is in seconds, and None where waiting does not help."""

    def __init__(self, message: str, wait: int | None = None) -> None:
        super().__init__(message)
        self.wait = wait


def spend(what: str, who: object, *, limit: int, seconds: int, amount: int = 1) -> None:
    """Counts `amount` of `what`, a plural noun, or raises `OverLimitError`. A period starts with its first use."""
    if not limit:
        return
    now = timezone.now()
    until = now + timedelta(seconds=seconds)
    usage = Usage.objects.filter(key=f"{what}:{who}")
    with transaction.atomic():
        Usage.objects.bulk_create([Usage(key=f"{what}:{who}", until=until)], ignore_conflicts=True)
        usage.filter(until__lte=now).update(used=0, until=until)
        if usage.filter(used__lte=limit - amount).update(used=F("used") + amount):
            return
        until = usage.values_list("until", flat=True).first() or now
    raise _over_limit(what, limit, seconds, (until - now).total_seconds())


def sweep() -> None:
    Usage.objects.filter(until__lt=timezone.now() - timedelta(seconds=HOUR)).delete()


class BatchedRate:
    """A limit a minute on something cheap, counted in memory and written a hundredth of the limit at a time.

    So an ordinary reader never waits for the database's write lock, and each process errs by 1% at most.
    """

    def __init__(self, what: str) -> None:
        self._what = what
        self._lock = threading.Lock()
        self._minute = 0.0
        self._unwritten: Counter[str] = Counter()
        self._refused_until: dict[str, float] = {}

    def spend(self, who: str, limit: int) -> None:
        now, batch = time.monotonic(), max(1, limit // 100)
        with self._lock:
            if now // MINUTE != self._minute:
                self._minute, self._unwritten = now // MINUTE, Counter()
                self._refused_until = {each: until for each, until in self._refused_until.items() if until > now}
            if (wait := self._refused_until.get(who, now) - now) > 0:
                raise _over_limit(self._what, limit, MINUTE, wait)
            self._unwritten[who] += 1
            if self._unwritten[who] < batch:
                return
            del self._unwritten[who]
        try:
            spend(self._what, who, limit=limit, seconds=MINUTE, amount=batch)
        except OverLimitError as error:
            with self._lock:
                self._refused_until[who] = now + (error.wait or 0)
            raise


def _over_limit(what: str, limit: int, seconds: int, wait: float) -> OverLimitError:
    period = "an hour" if seconds == HOUR else "a minute"
    whole = max(1, math.ceil(wait))
    pause = f"{math.ceil(whole / MINUTE)} min" if whole > MINUTE else f"{whole} s"
    return OverLimitError(f"The limit is {limit:,} {what} {period}. Try again in {pause}.", whole)
