"""Test and train agents on τ-bench, with no database or worker. Each name is loaded when it is first used."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from harness.live.dialogue import DialogueOverError as EpisodeOverError
    from harness.live.episode import Episode
    from harness.live.runner import IncompleteRunError
    from tauboard.api import compare, tasks, verify
    from tauboard.running import run

__all__ = ["Episode", "EpisodeOverError", "IncompleteRunError", "compare", "run", "tasks", "verify"]
_HOMES = {
    "Episode": "harness.live.episode:Episode",
    "EpisodeOverError": "harness.live.dialogue:DialogueOverError",
    "IncompleteRunError": "harness.live.runner:IncompleteRunError",
    "compare": "tauboard.api:compare",
    "run": "tauboard.running:run",
    "tasks": "tauboard.api:tasks",
    "verify": "tauboard.api:verify",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'tauboard' has no attribute {name!r}")
    module, _, attribute = _HOMES[name].partition(":")
    value = globals()[name] = getattr(import_module(module), attribute)
    return value


def __dir__() -> list[str]:
    return __all__
