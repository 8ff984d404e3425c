"""Lets code that blocks and code that awaits call each other, since agents and users may be either."""

import asyncio
import inspect
import os
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import ContextVar, copy_context
from functools import cache
from typing import Any, TypeVar

from harness.live.options import MAX_CONCURRENCY

T = TypeVar("T")
#: The loop that is waiting for this thread. A caller's async clients work only there.
_callers_loop: ContextVar[asyncio.AbstractEventLoop | None] = ContextVar("callers_loop", default=None)
_starting = threading.Lock()


async def in_thread(work: Callable[[], T]) -> T:
    """Like `asyncio.to_thread`, whose few threads would make thousands of episodes queue for their models."""
    loop, context = asyncio.get_running_loop(), copy_context()
    context.run(_callers_loop.set, loop)
    return await loop.run_in_executor(_threads(), context.run, work)


def resolved(value: Any) -> Any:
    """The value or, if it is awaitable, what it comes to. All that no loop is waiting for share one loop."""
    if not inspect.isawaitable(value):
        return value
    with _starting:
        loop = _callers_loop.get() or _shared_loop()
    if _is_running_here(loop):
        result, error = _threads().submit(asyncio.run, _settled(value)).result()
    else:
        result, error = asyncio.run_coroutine_threadsafe(_settled(value), loop).result()
    if error:
        raise error
    return result


async def _settled(value: Awaitable[Any]) -> tuple[Any, BaseException | None]:
    try:
        return await value, None
    except BaseException as error:  # A `SystemExit` would otherwise stop the loop for everyone.
        return None, error


def _is_running_here(loop: asyncio.AbstractEventLoop) -> bool:
    with suppress(RuntimeError):
        return asyncio.get_running_loop() is loop
    return False


@cache
def _threads() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(MAX_CONCURRENCY, "tauboard-step")


@cache
def _shared_loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="tauboard-loop", daemon=True).start()
    return loop


if hasattr(os, "register_at_fork"):
    # Vector environments fork, and a child has none of its parent's threads.
    os.register_at_fork(after_in_child=_threads.cache_clear)
    os.register_at_fork(after_in_child=_shared_loop.cache_clear)
