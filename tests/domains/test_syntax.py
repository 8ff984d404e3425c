"""Python's parser, under threads."""

import gc
import time
from concurrent.futures import ThreadPoolExecutor

from domains.calculator import calculate
from domains.syntax import parse_module


def test_threads_can_parse_though_a_collection_switches_between_them():
    def parse_at(depth):
        if depth:
            return parse_at(depth - 1)
        return len(parse_module(b"x = [1, 2]\n" * 20).body), calculate("+".join("1" * 40))

    def switch(phase, info):
        time.sleep(0.0001)

    thresholds = gc.get_threshold()
    gc.callbacks.append(switch)
    gc.set_threshold(20, 10**6)
    try:
        with ThreadPoolExecutor(4) as pool:
            assert list(pool.map(parse_at, range(12))) == [(20, "40.0")] * 12
    finally:
        gc.callbacks.remove(switch)
        gc.set_threshold(*thresholds)
