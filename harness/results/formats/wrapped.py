"""Finds trials that another harness saved as JSON lines, or inside objects of its own, and sorts them into runs."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import msgspec
from msgspec import Raw

from harness.results.formats.parsing import (
    Sources,
    WrongTypeError,
    decode,
    fields_in,
    standard_json,
    trial_entries,
    unquoted,
)
from harness.results.limits import MAX_TRIALS, LimitError, UnreadableError, check_count

Object = dict[str, Raw]
#: How many objects and lists may stand around a trial.
MAX_WRAPPING = 5
_MOST_VISITED = 20 * MAX_TRIALS
#: What a wrapper may say for the trial inside it, under each of its usual names.
_OF_TRIAL = {
    "task_id": ("task_id",),
    "trial": ("trial", "trial_id", "rollout_index", "_ng_rollout_index"),
    "seed": ("seed",),
    "termination_reason": ("termination_reason",),
    "reward_info": ("reward_info",),
    "reward": ("reward",),
}
_OF_RUN = {
    "domain": ("domain", "domain_name"),
    "agent": ("agent",),
    "agent_llm": ("llm_agent", "agent_llm", "agent_model", "model"),
    "agent_args": ("llm_args_agent",),
    "user": ("user",),
    "user_llm": ("llm_user", "user_llm", "user_model"),
    "user_args": ("llm_args_user",),
    "max_steps": ("max_steps",),
    "max_errors": ("max_errors",),
    "retrieval_config": ("retrieval_config",),
    "edition": ("edition",),
}
_TYPES = {"agent_args": dict, "user_args": dict, "max_steps": int, "max_errors": int}
#: NeMo Gym's copy of the dialogue, in a provider's own form.
_PROVIDERS_FORM = ("response", "responses_create_params")
#: What scripts call a trial's `messages`.
_DIALOGUES = ("trajectory", "conversation", "history")
_MAY_BE_QUOTED = ("messages", "ticks", "traj", *_DIALOGUES, "task", "reward_info", "info", "config", "metadata")
encode = msgspec.json.encode


class _Place(NamedTuple):
    """An object, and the key under which the search went into it."""

    fields: Object
    key: str


@dataclass
class FoundRun:
    """Trials that share their settings, or else one whole results file."""

    settings: dict[str, Any] = field(default_factory=dict)
    sources: Sources = field(default_factory=list)
    tasks: dict[bytes, Raw] = field(default_factory=dict)
    #: The header, where a line or a wrapper gives one in the reference's form.
    info: Raw | None = None
    is_2024: bool = False
    whole: Raw | None = None

    def header(self) -> bytes:
        """What the wrappers say, as the reference would have written it."""
        said = self.settings.get
        info = self.info or {
            "agent_info": {"implementation": said("agent"), "llm": said("agent_llm"), "llm_args": said("agent_args")},
            "user_info": {"implementation": said("user"), "llm": said("user_llm"), "llm_args": said("user_args")},
            "environment_info": {"domain_name": said("domain")},
            **{name: said(name) for name in ("max_steps", "max_errors", "retrieval_config", "edition")},
        }
        return encode({"info": info, "tasks": list(self.tasks.values())})


class TrialFinder:
    """Looks through one file. `runs` then holds what it found, in the file's order."""

    def __init__(self) -> None:
        self.runs: dict[bytes, FoundRun] = {}
        self._header = _Place({}, "")
        self._task_lists: set[tuple[bytes, int]] = set()
        self._visited = self._trials = 0

    def in_lines(self, data: bytes) -> None:
        """Looks through JSON lines. A line that is damaged counts as a damaged trial of the run before it."""
        damaged: Sources = []
        for number, line in _lines(data):
            self._count_visit()
            try:
                value = msgspec.json.decode(line, type=Raw)
            except (msgspec.DecodeError, RecursionError):
                try:
                    value = Raw(standard_json(bytes(line)))
                except UnreadableError as error:
                    damaged.append(
                        (f"line {number}", partial(_refuse, f"line {number}: {error}".replace("line 1, ", "")))
                    )
                    value = Raw(b"null")
            self.in_value(value, f"line {number}: $", [self._header], is_line=True)
            if damaged and (run := next((run for run in reversed(self.runs.values()) if run.sources), None)):
                run.sources += damaged
                damaged = []

    def in_value(self, raw: Raw, where: str, around: list[_Place], depth: int = 0, *, is_line: bool = False) -> None:
        raw = unquoted(raw)
        holds_objects = re.match(rb'(?:(\[\s*){1,2}"?)?{', memoryview(raw))
        if depth > MAX_WRAPPING or not holds_objects:
            return
        self._count_visit()
        if holds_objects[1]:
            for index, entry in enumerate(trial_entries(raw, where)):
                # The entries of a top-level list are as lines, and the first may be a header.
                self.in_value(entry, f"{where}[{index}]", around or [self._header], depth + 1, is_line=not around)
            return
        fields = _under_usual_names(_object(raw))
        if _has(fields, "simulations") and _has(_object(fields.get("info")), "environment_info"):
            self.runs[where.encode()] = FoundRun(whole=raw)
        elif _is_trial(fields, around):
            self._add(fields, where, around)
        elif is_line and _has(_object(fields.get("info")), "environment_info"):
            self._header = _Place(fields, "")
        else:
            for key, value in fields.items():
                if key not in ("task", "config", "messages", *_PROVIDERS_FORM) and (
                    key != "tasks" or _holds_trials(value)
                ):
                    self.in_value(value, f"{where}.{key[:50]}", [*around, _Place(fields, key)], depth + 1)

    def _count_visit(self) -> None:
        self._visited += 1
        if self._visited > _MOST_VISITED:
            raise LimitError(f"It has too many lines or objects to look through: the limit is {_MOST_VISITED:,}.")

    def _add(self, trial: Object, where: str, around: list[_Place]) -> None:
        self._trials += 1
        check_count(self._trials, MAX_TRIALS, "trials or more")
        nearest_first = [trial, *(place.fields for place in reversed(around))]
        settings = _settings([each for fields in nearest_first for each in (fields, *_beside(fields))])
        infos = (fields["info"] for fields in nearest_first if "environment_info" in _object(fields.get("info")))
        info, is_2024 = next(infos, None), "traj" in trial
        # Arguments are left out, as they may hold each trial's seed or the address of the server that played it.
        key = encode([info, is_2024, {name: value for name, value in settings.items() if not name.endswith("_args")}])
        run = self.runs.setdefault(key, FoundRun(settings, info=info, is_2024=is_2024))
        run.sources.append((where, partial(_unwrapped, trial, around[-1] if around else _Place({}, ""))))
        for fields in nearest_first:
            tasks = [fields["task"]] if _has(fields, "task") else []
            if _has(fields, "tasks") and (key, id(fields)) not in self._task_lists and fields is not trial:
                self._task_lists.add((key, id(fields)))
                tasks += trial_entries(fields["tasks"], where) if bytes(fields["tasks"])[:1] == b"[" else []
            run.tasks |= {bytes(task): task for task in tasks if "user_scenario" in _object(task)}


def _lines(data: bytes) -> Iterator[tuple[int, memoryview]]:
    start, number, view = 0, 0, memoryview(data)
    for line in re.finditer(rb"\S[^\n]*", data):
        number += data.count(b"\n", start, line.start())
        start = line.start()
        yield number + 1, view[start : line.end()]


def _refuse(why: str) -> bytes:
    raise WrongTypeError(why.removesuffix("."))


def _object(raw: Raw | None) -> Object:
    return fields_in(raw) if raw else {}


def _beside(fields: Object) -> list[Object]:
    """The objects in which a script keeps what it knows of a trial or a run."""
    return [_object(fields.get(name)) for name in ("config", "metadata")]


def _under_usual_names(fields: Object) -> Object:
    """With its dialogue as `messages`, and the task, number and reward that only its `metadata` gives."""
    fields |= {name: unquoted(fields[name]) for name in _MAY_BE_QUOTED if name in fields}
    key = next((each for each in _DIALOGUES if _is_dialogue(fields.get(each))), None)
    # A copy of the dialogue may stand beside the trial itself, which says more.
    if key and "messages" not in fields and not any(map(_holds_trials, fields.values())):
        fields = {"messages" if name == key else name: value for name, value in fields.items()}
    if "messages" in fields and "task_id" not in fields:
        fields = {name: value for name, value in _object(fields.get("metadata")).items() if name in _OF_TRIAL} | fields
    return fields


def _is_dialogue(raw: Raw | None) -> bool:
    return bool(raw and re.match(rb"\[\s*{", memoryview(raw)) and "role" in _object(trial_entries(raw, "$")[0]))


def _has(fields: Object, name: str) -> bool:
    return name in fields and (len(fields[name]) != 4 or bytes(fields[name]) != b"null")


def _is_trial(fields: Object, around: list[_Place]) -> bool:
    """Whether it is a dialogue of some task, or the record of one that crashed."""
    is_named = "task_id" in fields or bool(around and {"task_id", "task"} & around[-1].fields.keys())
    has_dialogue = any(_has(fields, name) for name in ("messages", "ticks", "traj"))
    return (has_dialogue and is_named) or {"termination_reason", "messages"} <= fields.keys()


def _settings(nearest_first: list[Object]) -> dict[str, Any]:
    values = (
        (setting, _small(fields[name]))
        for fields in reversed(nearest_first)
        for setting, names in _OF_RUN.items()
        for name in reversed(names)
        if name in fields
    )
    # NeMo Gym routes its calls itself, and writes "dummy" for each model.
    return {
        name: value for name, value in values if type(value) is _TYPES.get(name, str) and value not in ("", "dummy")
    }


def _small(raw: Raw) -> Any:
    try:
        return decode(raw, object, "$") if len(raw) < 10_000 else None
    except WrongTypeError:
        return None


def _unwrapped(trial: Object, wrapper: _Place) -> bytes:
    """The trial, with what only its wrapper says of it. A wrapper that is this trial's alone is kept beside it."""
    fields: dict[str, Any] = dict(trial)
    is_own = bool({"task_id", "task"} & wrapper.fields.keys())
    said = wrapper.fields if is_own else {}
    for name, usual in _OF_TRIAL.items():
        found = (each[other] for each in (trial, said) for other in usual if _has(each, other))
        if value := next(found, None):
            fields[name] = value
    if "task_id" not in fields and (task_id := _object(trial.get("task") or said.get("task")).get("id")):
        fields["task_id"] = task_id
    if "traj" not in trial and "reward" in fields:
        reward = fields.pop("reward")
        reward = {b"true": 1, b"false": 0}.get(bytes(reward), reward)
        fields["reward_info"] = fields["reward_info"] if _has(fields, "reward_info") else {"reward": reward}
    dropped = (wrapper.key, "task", "messages", *_PROVIDERS_FORM)
    if rest := {name: value for name, value in said.items() if name not in dropped and not _holds_trials(value)}:
        fields["wrapper"] = rest
    return encode(fields)


def _holds_trials(value: Raw) -> bool:
    return bool(re.search(rb'"messages\\?"', memoryview(value)))
