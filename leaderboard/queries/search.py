"""Finds trials within a run or across a task's runs, and the turn at which each one matches."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import django_filters as filters
import msgspec
from django import forms
from django.db.models import QuerySet
from django.shortcuts import get_object_or_404

from harness.causes import CAUSES
from harness.flags import FLAGS
from harness.formats.stored import unpack
from harness.trajectory import Message, Trajectory
from leaderboard.models import Run, StoredTask, Transcript, Trial
from leaderboard.models.runs import Viewer
from leaderboard.queries.trials import with_outcome

PAGE_SIZE = 30
#: Text is looked for in the transcripts themselves. One request reads this many at most, and the next goes on.
MAX_READ = 5_000
ANY = "any"
_BATCH = 250
_CONTEXT = 70
#: Where stored JSON may spell a text otherwise: at an escape, and at the space after a colon or a comma.
_RESPELT = re.compile(r'["\\\x00-\x1f]|(?<=[:,]) ')


class WholeNumberFilter(filters.NumberFilter):  # type: ignore[misc]
    field_class = forms.IntegerField

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, min_value=0, max_value=2**63 - 1, **options)


class TrialFilter(filters.FilterSet):  # type: ignore[misc]
    task_key = filters.CharFilter(help_text="The task's id in the benchmark.")
    trial = WholeNumberFilter("number", help_text="The trial's number.")
    passed = filters.TypedChoiceFilter(
        choices=[(each, each) for each in ("true", "false", "True", "False", "1", "0")],
        coerce=lambda text: text in ("true", "True", "1"),
        method="by_outcome",
        help_text="In an unchecked run, by the reward that the file claims.",
    )
    cause = filters.ChoiceFilter(choices=list(CAUSES.items()))
    ending = filters.CharFilter(help_text="Such as `user_stop` or `max_steps`.")
    flag = filters.ChoiceFilter("flags", choices=[(flag, flag) for flag in FLAGS], method="by_word")
    tool = filters.CharFilter("tools", method="by_word", help_text="A tool that was called.")
    error = filters.CharFilter("failed_tools", method="by_word", help_text=f"A tool that failed, or `{ANY}`.")
    fault = filters.CharFilter("unfixed_faults", method="by_word", help_text=f"A fault left unfixed, or `{ANY}`.")
    persona = filters.CharFilter("task__persona")
    issue = filters.CharFilter("task__issue")
    subtasks = WholeNumberFilter("task__subtasks")

    def by_outcome(self, trials: QuerySet[Trial], _: str, passed: bool) -> QuerySet[Trial]:
        return with_outcome(trials, passed=passed)

    def by_word(self, trials: QuerySet[Trial], field: str, word: str) -> QuerySet[Trial]:
        return trials.exclude(**{field: ""}) if word == ANY else trials.filter(**{f"{field}__contains": f" {word} "})


class SearchFilter(TrialFilter):
    run = WholeNumberFilter("run", help_text="Search within this run. Give this, `task`, or both.")
    task = WholeNumberFilter("task", help_text="Search across the runs of this task.")
    q = filters.CharFilter(method="later", max_length=200, help_text="Text in a message, call, result or reasoning.")
    after = WholeNumberFilter(method="later", help_text="Where to go on from, as in `next`.")

    def later(self, trials: QuerySet[Trial], *_: object) -> QuerySet[Trial]:
        """`search` applies these."""
        return trials


class Scope(NamedTuple):
    run: Run | None
    task: StoredTask | None
    trials: QuerySet[Trial]


class Hit(NamedTuple):
    trial: Trial
    turn: int | None
    #: The text before the match, the match, and the text after it.
    excerpt: tuple[str, str, str] | None = None

    @property
    def page(self) -> str:
        return self.trial.get_absolute_url() + ("" if self.turn is None else f"#turn-{self.turn}")


class Found(NamedTuple):
    hits: list[Hit]
    #: How many trials pass the filters, text aside.
    candidates: int
    #: The `after` of the next page.
    resume: int | None


def scope_of(viewer: Viewer, run_id: int | None, task_id: int | None) -> Scope:
    """Raises `Http404` for a run or a task that is hidden from the viewer."""
    run = None if run_id is None else get_object_or_404(Run.objects.open_to(viewer), pk=run_id)
    task = None if task_id is None else get_object_or_404(StoredTask.objects.visible_to(viewer), pk=task_id)
    trials = Trial.objects.filter(run=run) if run else Trial.objects.visible_to(viewer)
    return Scope(run, task, trials.filter(task=task) if task else trials)


def search(trials: QuerySet[Trial], asked: dict[str, Any]) -> Found:
    """`trials` have passed a `SearchFilter`, and `asked` is its cleaned data."""
    text = asked["q"].lower()
    remaining = trials.filter(pk__gt=asked["after"] or 0).order_by("pk").values_list("pk", flat=True)
    ids = list(remaining[: (MAX_READ if text else PAGE_SIZE) + 1])
    places: dict[int, tuple[int | None, tuple[str, str, str] | None]] = {}
    resume = ids[MAX_READ - 1] if len(ids) > MAX_READ else None
    for pk, place in _places(ids[:MAX_READ], text, asked["tool"], asked["error"]):
        if len(places) == PAGE_SIZE:
            resume = max(places)
            break
        places[pk] = place
    rows = Trial.objects.filter(pk__in=places).select_related("run", "task").defer("task__packed").order_by("pk")
    hits = [Hit(row, *places[row.pk]) if places[row.pk][0] is not None else Hit(row, _turn(row, asked)) for row in rows]
    return Found(hits, trials.count(), resume)


def _turn(trial: Trial, asked: dict[str, Any]) -> int | None:
    at_end = asked["ending"] or asked["flag"] == "early_stop"
    return trial.turns - 1 if at_end and trial.turns else trial.cause_turn


def _places(
    ids: list[int], text: str, tool: str, error: str
) -> Iterator[tuple[int, tuple[int | None, tuple[str, str, str] | None]]]:
    if not (text or tool or error):
        yield from ((pk, (None, None)) for pk in ids)
        return
    pieces = [piece.encode() for piece in _RESPELT.split(text) if piece]
    for pk, packed in _transcripts(ids):
        stored = bytes(unpack(packed, msgspec.Raw))
        # Most transcripts are ruled out without being parsed.
        folded = stored.lower() if text.isascii() else stored.decode().lower().encode()
        if all(piece in folded for piece in pieces):
            messages = msgspec.json.decode(stored, type=Trajectory).messages
            place = _text_in(messages, text) if text else _call_in(messages, tool, error)
            if place or not text:
                yield pk, place or (None, None)


def _transcripts(ids: list[int]) -> Iterator[tuple[int, bytes | memoryview]]:
    """The first batch is small, since a common text fills its page from it."""
    start, size = 0, PAGE_SIZE + 1
    while batch := ids[start : start + size]:
        yield from Transcript.objects.filter(pk__in=batch).order_by("pk").values_list("pk", "packed")
        start, size = start + size, _BATCH


def _text_in(messages: list[Message], text: str) -> tuple[int, tuple[str, str, str]] | None:
    for turn, message in enumerate(messages):
        calls = (f"{call.name} {json.dumps(call.arguments, ensure_ascii=False)}" for call in message.calls)
        # The system message is the policy, which every trial shares.
        for said in () if message.role == "system" else (message.content, *calls, message.reasoning):
            if said and (start := said.lower().find(text)) >= 0:
                end = start + len(text)
                before = ("…" if start > _CONTEXT else "") + said[max(start - _CONTEXT, 0) : start]
                after = said[end : end + _CONTEXT] + ("…" if len(said) > end + _CONTEXT else "")
                return turn, (before, said[start:end], after)
    return None


def _call_in(messages: list[Message], tool: str, error: str) -> tuple[int, tuple[str, str, str]] | None:
    names: dict[str, str] = {}
    for turn, message in enumerate(messages):
        for call in message.calls:
            names[call.id] = call.name
            if not error and tool in (call.name, ANY):
                return turn, ("", call.name, f" {json.dumps(call.arguments, ensure_ascii=False)}"[: 2 * _CONTEXT])
        name = names.get(message.call_id, "")
        if error and message.error and error in (name, ANY):
            return turn, ("", name, f" {message.content or ''}"[: 2 * _CONTEXT])
    return None
