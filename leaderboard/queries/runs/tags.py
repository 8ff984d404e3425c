"""Runs by their tags, and their scores along a tag that is a number."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from django.db.models import QuerySet, TextField
from django.db.models.fields.json import KeyTextTransform, KeyTransform
from django.db.models.functions import Cast

from harness.results.labels import MAX_TAGS, TAG_KEY, number_in
from harness.scoring.statistics import Estimate
from leaderboard.models import Run
from leaderboard.queries.boards.listing import BoardKey

MOST_CURVES = 8
MOST_POINTS = 300
_MOST_KEYS = 50


class Checkpoint(NamedTuple):
    at: float
    run: Run
    score: Estimate


class TagCurve(NamedTuple):
    name: str
    points: list[Checkpoint]


class TagCurves(NamedTuple):
    curves: list[TagCurve]
    #: Runs with the tag that are not drawn: it is no number, they have no sound score, or there are too many.
    left_out: int


def tagged(runs: QuerySet[Run], tags: list[str]) -> QuerySet[Run]:
    """Those that have every tag, each given as `KEY=VALUE`, or as `KEY` for any value."""
    for at, tag in enumerate(filter(None, tags)):
        key, _, value = (part.strip() for part in tag.partition("="))
        if at >= MAX_TAGS or not TAG_KEY.fullmatch(key) or not value.isprintable():
            return runs.none()
        runs = runs.alias(**{f"tag_{at}": Cast(KeyTextTransform(key, KeyTransform("tags", "settings")), TextField())})
        runs = runs.filter(**{f"tag_{at}": value} if value else {f"tag_{at}__isnull": False})
    return runs


def numeric_keys(runs: QuerySet[Run]) -> list[str]:
    """The tags that are numbers with more than one value among these runs, the most varied first."""
    values = defaultdict(set)
    for tags in runs.filter(settings__has_key="tags").values_list("settings__tags", flat=True)[: 2 * MOST_POINTS]:
        for key, value in tags.items():
            values[key].add(number_in(value))
    counts = {key: len(found - {None}) for key, found in values.items()}
    return sorted((key for key in counts if counts[key] > 1), key=lambda key: (-counts[key], key))[:_MOST_KEYS]


def curves_over(runs: QuerySet[Run], key: str) -> TagCurves:
    """pass^1 along a tag. Runs are joined only if they have one owner, name, set of tasks, mode and simulator."""
    having = tagged(runs, [key])
    lines: dict[tuple[object, ...], list[Checkpoint]] = defaultdict(list)
    for run in having.exclude(status=Run.Status.MISMATCHED)[:MOST_POINTS]:
        if (at := number_in(run.tags.get(key, ""))) is not None and (score := run.scores.estimates.get(1)):
            line = run.owner_id, run.label, BoardKey.of(run), run.task_count, run.simulator
            lines[line].append(Checkpoint(at, run, score))
    curves = [TagCurve(_name(points), sorted(points, key=lambda each: each.at)) for points in _parted(lines.values())]
    curves = sorted(curves, key=lambda curve: -len(curve.points))[:MOST_CURVES]
    return TagCurves(_told_apart(curves), having.count() - sum(len(curve.points) for curve in curves))


def _parted(lines: Iterable[list[Checkpoint]]) -> Iterable[list[Checkpoint]]:
    """Checkpoints often have a model's name each, so models are parted only where a place is taken twice."""
    for points in lines:
        by_model = defaultdict(list)
        for point in points:
            by_model[point.run.name].append(point)
        is_crowded = len({point.at for point in points}) < len(points)
        yield from by_model.values() if is_crowded and len(by_model) <= len(points) / 2 else [points]


def _name(points: list[Checkpoint]) -> str:
    models = {point.run.name for point in points}
    return points[0].run.label or (models.pop() if len(models) == 1 else "Several models")


def _told_apart(curves: list[TagCurve]) -> list[TagCurve]:
    boards = [BoardKey.of(curve.points[0].run) for curve in curves]
    parts = [part for part in BoardKey._fields if len({getattr(board, part) for board in boards}) > 1]
    names = [
        " · ".join(filter(None, [curve.name, *(getattr(board, part) for part in parts)]))
        for curve, board in zip(curves, boards, strict=True)
    ]
    return [
        TagCurve(f"{name} #{curve.points[0].run.pk}" if names.count(name) > 1 else name, curve.points)
        for name, curve in zip(names, curves, strict=True)
    ]
