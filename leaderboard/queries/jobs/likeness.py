"""Whether a rerun plays what an entry says that it played. Both are described by a flat dict of labelled settings."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from harness.live.specs import allowed_arguments
from harness.results.trajectory import SETTING_NAMES, Settings
from harness.wording import clipped, listed
from leaderboard.models import ModelAlias

#: None, like a missing key, is a setting that is not stated.
Described = dict[str, Any]
NOT_STATED = "not stated"
MODELS = AGENT_MODEL, USER_MODEL = SETTING_NAMES["agent_llm"], SETTING_NAMES["user_llm"]
TASKS, TRIALS, SPLIT, REASONING = "number of tasks", SETTING_NAMES["num_trials"], "split", "reasoning"
#: Scores are of the same tasks when these agree.
WHERE = ("domain", "edition", "mode", "task set", SPLIT)
#: A difference in these is listed, and no more.
_LISTED = (TASKS, TRIALS, *(SETTING_NAMES[name] for name in ("max_steps", "max_errors", "timeout", "send_reasoning")))
#: The audit's findings speak for the first four, the next two are compared one by one, and the rest measure nothing.
_NOT_COMPARED = ("user", "user_persona", "policy", "guidelines", "agent_args", "user_args", "seed", "commit")
#: They change how a model samples, but are not passed on from a file. An endpoint can set them.
_PENALTIES = ("frequency_penalty", "presence_penalty", "repetition_penalty", "min_p")


class RerunDifference(NamedTuple):
    setting: str
    original: str
    rerun: str
    #: Whether it keeps the rerun from deciding.
    matters: bool


class Fit(NamedTuple):
    """How near a rerun is to an entry."""

    played: Described
    differences: list[RerunDifference]
    #: Why it can decide nothing, if it cannot.
    obstacle: str


def described(settings: Settings, edition: str, task_set: int | None, tasks: int, trials: int) -> Described:
    found = {label: getattr(settings, name) for name, label in SETTING_NAMES.items() if name not in _NOT_COMPARED}
    found |= {"domain": settings.domain, "edition": edition or None, "mode": settings.mode, TASKS: tasks}
    found |= {"task set": f"number {task_set}" if task_set else "official", TRIALS: trials}
    found[SETTING_NAMES["send_reasoning"]] = settings.sends_reasoning
    found |= sampling("agent", settings.agent_args)
    return found | ({USER_MODEL: None} if settings.solo else sampling("user", settings.user_args))


def sampling(role: str, arguments: dict[str, Any]) -> Described:
    penalties = {name: arguments[name] for name in _PENALTIES if type(arguments.get(name)) in (int, float)}
    return {f"{role}'s {name}": value for name, value in (allowed_arguments(arguments) | penalties).items()}


def differences(stated: Described, played: Described, declared: Mapping[str, str]) -> list[RerunDifference]:
    """Where a rerun departs from an entry. `declared` gives the models that staff say its endpoints serve."""
    if REASONING in stated:
        played = {REASONING: "on" if _reasons(played) else "off"} | played
    found = []
    for name in stated | played:
        theirs, ours = stated.get(name), played.get(name)
        if name in MODELS and theirs and ours:
            if not same_model(theirs, ours):
                is_declared = same_model(theirs, declared.get(name))
                note = f", which staff declare to serve {declared[name]}" if is_declared else ""
                found.append(RerunDifference(name, _text(theirs), _text(ours) + note, not is_declared))
        # With no user here, whichever the entry names had no part in it.
        elif theirs != ours and not (name in (USER_MODEL, SPLIT) and ours is None):
            here = "not set" if ours is None else _text(ours)
            found.append(RerunDifference(name, _text(theirs), here, theirs is not None and name not in _LISTED))
    return found


def obstacle_in(found: list[RerunDifference], noun: str = "rerun") -> str:
    names = [each.setting for each in found if each.matters]
    return f"The {noun} differs from the entry in its {listed(names)}." if names else ""


def configuration(played: Described) -> str:
    """The same for reruns whose trials can be pooled."""
    return json.dumps({name: value for name, value in played.items() if name not in (TASKS, TRIALS)}, sort_keys=True)


def same_model(one: str | None, other: str | None) -> bool:
    return bool(one and other and ModelAlias.objects.same_model(one, other))


def _reasons(played: Described) -> bool:
    thinking = played.get("agent's thinking", {}).get("type", "disabled")
    return bool(thinking != "disabled" or played.get("agent's reasoning_effort", "none") != "none")


def _text(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return NOT_STATED if value is None else clipped(json.dumps(value) if isinstance(value, dict) else str(value), 200)
