"""Time the composer, data loading included. Run: python -m benchmarks.compose"""

import time
from collections.abc import Callable

from domains.tasks import Task
from domains.telecom import compose


def measure(label: str, build: Callable[[], list[Task]]) -> None:
    start = time.perf_counter()
    tasks = build()
    print(f"{label}: {len(tasks):,} composed and proved in {time.perf_counter() - start:.2f} s")


if __name__ == "__main__":
    measure("Official tasks (target: 10 s)", compose.rebuild_official)
    measure("Fresh tasks with the base split's mix", lambda: compose.generate_like(seed=1))
    measure("Fresh tasks", lambda: compose.generate(seed=1, count=1000))
