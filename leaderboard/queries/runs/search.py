"""Finds trials within a run, across a task's runs or on the whole site, and the turn at which each one matches."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from django.db.models import QuerySet

from harness.replay.unwrapping import unwrapped_call
from harness.report.sought_text import passages, pattern_for
from harness.results.formats.stored import unpack
from harness.results.trajectory import Message, Trajectory
from leaderboard import text_index
from leaderboard.models import Run, StoredTask, Transcript, Trial
from leaderboard.models.runs import Viewer
from leaderboard.queries.missing import LARGEST_ID, one_of
from leaderboard.queries.runs.tasks import played, visible_task
from leaderboard.queries.runs.trial_filters import ANY, SearchFilter

PAGE_SIZE = 30
_BATCH = 250
#: A page ends once it has read this many transcripts that the index could not rule out. The next goes on from there.
MAX_READ = 2000
_MOST_IDS, _LARGEST_STEP = 900, 16_000
_UNSHOWN = ("task__packed", "run__settings", "run__packed_scores", "run__packed_breakdowns")
_CONTEXT = 60


class Scope(NamedTuple):
    run: Run | None
    task: StoredTask | None
    trials: QuerySet[Trial]

    @property
    def is_site(self) -> bool:
        return not (self.run or self.task)


class Excerpt(NamedTuple):
    """A turn, and what matched in it, with the text on either side."""

    turn: int | None
    before: str = ""
    match: str = ""
    after: str = ""


class Hit(NamedTuple):
    trial: Trial
    place: Excerpt

    @property
    def fragment(self) -> str:
        return "" if self.place.turn is None else f"#turn-{self.place.turn}"

    @property
    def page(self) -> str:
        return self.trial.get_absolute_url() + self.fragment


class Found(NamedTuple):
    hits: list[Hit]
    #: How many trials pass the filters, text aside. The whole site's are not counted, as that would read them all.
    candidates: int | None
    #: The `after` of the next page.
    resume: int | None

    @property
    def is_cut_short(self) -> bool:
        """Whether the next page is not known to have a hit."""
        return self.resume is not None and not (self.hits and self.hits[-1].trial.pk == self.resume)


def scope_of(viewer: Viewer, run_id: int | None, task_id: int | None) -> Scope:
    """The trials to search. Raises `NotFoundError` for a run or a task that is hidden from the viewer."""
    run = None if run_id is None else one_of(Run.objects.open_to(viewer), run_id)
    task = None if task_id is None else visible_task(viewer, task_id)
    trials = Trial.objects.filter(run=run) if run else Trial.objects.visible_to(viewer)
    if not (run or task):
        # They are scripts, and would fill the first pages.
        trials = trials.exclude(run__origin=Run.Origin.BASELINE)
    return Scope(run, task, trials.filter(played(task)) if task else trials)


def search(scope: Scope, filters: SearchFilter) -> Found:
    """One page of the trials that pass the filters, which must be valid."""
    asked, trials = filters.form.cleaned_data, filters.filter_queryset(scope.trials)
    text, after = asked["q"], asked["after"] or 0
    ids = None if scope.is_site else list(trials.order_by("pk").values_list("pk", flat=True))
    if ids is None:
        candidates = _on_site(text, trials, after)
    else:
        remaining = [pk for pk in ids if pk > after]
        candidates = _may_hold(text, remaining, scope.task) if text else iter(remaining)
    places: dict[int, Excerpt | None] = {}
    resume = None
    for read, (pk, place) in enumerate(_places(candidates, text, asked["tool"], asked["error"]), 1):
        if place or not text:
            if len(places) == PAGE_SIZE:
                resume = max(places)
                break
            places[pk] = place
        elif read >= MAX_READ:
            resume = pk
            break
    rows = Trial.objects.filter(pk__in=places).select_related("run__model", "task").defer(*_UNSHOWN).order_by("pk")
    hits = [Hit(row, places[row.pk] or _telling_turn(row, asked)) for row in rows]
    return Found(hits, None if ids is None else len(ids), resume)


def _telling_turn(trial: Trial, asked: dict[str, Any]) -> Excerpt:
    """Where a trial opens when no turn was searched for: at its verdict, unless its end was asked about."""
    at_end = asked["ending"] or asked["flag"] == "early_stop"
    if rule := asked["rule"]:
        return Excerpt(next((each["turn"] for each in trial.violations if rule in (each["rule"], ANY)), None))
    at_cause = asked["cause"] or asked["flag"] or asked["group"]
    return Excerpt(trial.turns - 1 if at_end and trial.turns else trial.cause_turn if at_cause else None)


def _may_hold(text: str, ids: list[int], task: StoredTask | None) -> Iterator[int]:
    """Those of `ids` that the index does not rule out. It is asked for few at first, as a common text needs few."""
    if not ids:
        return
    allowed, first, limit = set(ids), ids[0], _BATCH
    while found := text_index.may_hold(text, first, ids[-1], task.key if task else None, limit):
        yield from filter(allowed.__contains__, found)
        if len(found) < limit:
            return
        first, limit = found[-1] + 1, 8 * limit
    if found is None:
        yield from ids


def _on_site(text: str, trials: QuerySet[Trial], after: int) -> Iterator[int]:
    """As `_may_hold`, for too many trials to list. The index and the filters take turns to skip ahead."""
    ids, limit = trials.order_by("pk").values_list("pk", flat=True), PAGE_SIZE + 1
    while (first := ids.filter(pk__gt=after).first()) is not None:
        found = text_index.may_hold(text, first, LARGEST_ID, None, limit)
        batch = list(ids.filter(pk__gte=first)[:limit]) if found is None else found
        if not found:
            yield from batch
        elif len(found) <= _MOST_IDS:
            yield from ids.filter(pk__in=found)
        else:
            # A text this common lies densely, so its range is cheaper to read than its ids are to send.
            yield from filter(set(found).__contains__, ids.filter(pk__range=(found[0], found[-1])))
        if len(batch) < limit:
            return
        after, limit = batch[-1], min(8 * limit, _LARGEST_STEP)


def _places(ids: Iterator[int], text: str, tool: str, error: str) -> Iterator[tuple[int, Excerpt | None]]:
    if not (text or tool or error):
        yield from ((pk, None) for pk in ids)
        return
    pattern = pattern_for(text) if text else None
    for pk, packed in _transcripts(ids):
        messages = unpack(packed, Trajectory).messages
        place = _text_in(messages, pattern) if pattern else _call_in(messages, tool, error)
        yield pk, place


def _transcripts(ids: Iterator[int]) -> Iterator[tuple[int, bytes | memoryview]]:
    """Reads packed transcripts in batches. The first is small, since it usually fills the page."""
    size = PAGE_SIZE + 1
    while batch := list(islice(ids, size)):
        yield from Transcript.objects.filter(pk__in=batch).order_by("pk").values_list("pk", "packed")
        size = min(2 * size, _BATCH)


def _text_in(messages: list[Message], pattern: re.Pattern[str]) -> Excerpt | None:
    for turn, said in passages(messages):
        if found := pattern.search(said.lower()):
            start, end = found.span()
            before = ("…" if start > _CONTEXT else "") + said[max(start - _CONTEXT, 0) : start]
            after = said[end : end + _CONTEXT] + ("…" if len(said) > end + _CONTEXT else "")
            return Excerpt(turn, before, said[start:end], after)
    return None


def _call_in(messages: list[Message], tool: str, error: str) -> Excerpt | None:
    names: dict[str, str] = {}
    for turn, message in enumerate(messages):
        for call in map(unwrapped_call, message.calls):
            names[call.id] = call.name
            if not error and tool in (call.name, ANY):
                return Excerpt(
                    turn, "", call.name, f" {json.dumps(call.arguments, ensure_ascii=False)}"[: 2 * _CONTEXT]
                )
        name = names.get(message.call_id, "")
        if error and message.error and error in (name, ANY):
            return Excerpt(turn, "", name, f" {message.content or ''}"[: 2 * _CONTEXT])
    return None
