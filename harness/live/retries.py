"""The one place where a call is tried again."""

import random
from collections.abc import Callable

from harness.live.calls import CallError, Model, Reply, Request, TransientError
from harness.wording import counted

RETRIES = 9
FIRST_WAIT_SECONDS = 0.25
LONGEST_WAIT_SECONDS = 15
LONGEST_RETRY_AFTER_SECONDS = 600


def call_patiently(model: Model, request: Request, wait: Callable[[float], None], retries: int = RETRIES) -> Reply:
    """`wait` sleeps, and may raise to give up."""
    failures = 0
    while True:
        try:
            return model(request)
        except TransientError as error:
            if failures >= retries:
                raise CallError(f"{error} (tried {counted(failures + 1, 'time')})") from error
            # The jitter keeps trials that were refused together from coming back together.
            backoff = min(FIRST_WAIT_SECONDS * 2**failures, LONGEST_WAIT_SECONDS) * random.uniform(0.5, 1)
            wait(min(error.retry_after or 0, LONGEST_RETRY_AFTER_SECONDS) + backoff)
            failures += 1
