"""The table of the Overall board."""

from functools import partial
from typing import Any

from rest_framework import serializers as s

from leaderboard.queries.boards.overall import DOMAINS
from leaderboard.queries.columns import Column, Table

_maybe_text = partial(s.CharField, allow_blank=True)
_ENDS = "The ends of the 95% interval over tasks."


def _interval(**options: Any) -> s.ListField:
    return s.ListField(child=s.FloatField(), **options)


class DomainScoreSerializer(s.Serializer[Any]):
    run = s.IntegerField(source="run.pk")
    edition = s.CharField(source="run.edition")
    score = s.FloatField(source="score.value")
    interval = _interval(source="score.interval", help_text=_ENDS)


OVERALL = Table(
    (
        Column("rank", s.IntegerField, "#", "place", "num", help_text="Among those with the same user simulator."),
        Column("tied_with_above", s.BooleanField, source="is_tied", help_text="The gap to that row could be chance."),
        Column("model", s.CharField, "Model", "model", "name", "named_by.name", names_row=True),
        Column("reasoning_effort", _maybe_text, source="named_by.reasoning_effort"),
        Column("simulator", s.CharField, source="named_by.simulator_name"),
        Column("split", s.CharField, source="named_by.split"),
        Column("mode", s.CharField, source="named_by.mode"),
        Column("k", s.IntegerField),
        Column("score", s.FloatField, "Overall", "mean", "score verdict", "mean.value", "The mean of the three."),
        Column("interval", _interval, source="mean.interval", help_text=_ENDS),
        *(Column(each, DomainScoreSerializer, each.capitalize(), "part", "score", f"parts.{each}") for each in DOMAINS),
    ),
    shown=f"rank model score {' '.join(DOMAINS)}",
    macros="overall",
    stacks=True,
)
