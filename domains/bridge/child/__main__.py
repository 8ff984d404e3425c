"""Answers each line of JSON on standard input with one on standard output. `protocol.py` has their forms."""

import gc
import json
import os
import resource
import signal
import sys
import time
import warnings
from contextlib import suppress
from functools import lru_cache
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any
from unittest.mock import MagicMock


class _WithoutModelClients:
    """Stands in for the clients that have no key here. Importing them is most of tau2's start-up."""

    def __init__(self) -> None:
        has_key = any(name.endswith("_API_KEY") for name in os.environ)
        self._names = ("litellm",) if has_key else ("litellm", "openai")

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        loader: Any = self
        return ModuleSpec(name, loader, is_package=True) if name.partition(".")[0] in self._names else None

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        refusal = MagicMock(side_effect=SystemExit("A tool called a language model, which the bridge does not allow."))
        refused = dict.fromkeys(("completion", "acompletion", "embedding", "OpenAI"), refusal)
        return MagicMock(__path__=[], __spec__=spec, **refused)

    def exec_module(self, module: ModuleType) -> None:
        pass


def _prepare(memory: int) -> None:
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # Loading makes many objects and little garbage.
    gc.set_threshold(100_000)
    warnings.simplefilter("ignore")
    sys.meta_path.insert(0, _WithoutModelClients())
    with suppress(ImportError):
        # tau2 would read the keys in the .env of its checkout.
        vars(import_module("dotenv"))["load_dotenv"] = lambda *_, **__: False
    with suppress(ImportError):
        import_module("loguru").logger.remove()


@lru_cache(maxsize=6)
def _world(named: str) -> Any:
    return import_module(".world", __package__).open_world(**json.loads(named))


def _answer(request: dict[str, Any]) -> Any:
    operation, world = request.pop("op"), request.pop("world", None)
    if world is None:
        return getattr(import_module(".catalogue", __package__), operation)(**request)
    return getattr(_world(json.dumps(world)), operation)(**request)


def main() -> None:
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # Whatever tau2 or a tool reads or prints stays out of the protocol.
    for stream in (0, 1):
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)
    _prepare(int(sys.argv[1]))
    to_json = import_module("pydantic_core").to_json
    for line in requests:
        request, started = json.loads(line), time.process_time()
        # Tauboard ends this process sooner. The alarm is for when Tauboard itself was killed.
        signal.alarm(int(request.pop("limit")) + 10)
        try:
            value = _answer(request)
            answer = to_json({"value": value, "seconds": round(time.process_time() - started, 3)}, inf_nan_mode="null")
        except MemoryError:
            sys.exit("It ran out of memory.")
        except Exception as error:
            answer = json.dumps({"failure": ascii(f"{type(error).__name__}: {error}"[:600])[1:-1]}).encode()
        signal.alarm(0)
        answers.write(answer + b"\n")
        answers.flush()


if __name__ == "__main__":
    main()
