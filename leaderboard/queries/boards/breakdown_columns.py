"""The tables that break a run down: by group of tasks, by fault, and by cause of failure."""

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers as s

from leaderboard.queries.columns import Column, Table, count_column


@extend_schema_field({"oneOf": [{"type": "string"}, {"type": "integer"}]})
class GroupField(s.ReadOnlyField):
    """A number of sub-tasks stays a number."""


GROUPS = Table(
    (
        Column("group", GroupField),
        count_column("tasks", heading="Tasks", cell="span"),
        Column("label", None, "Group", names_row=True),
        Column("series", cell="scores", spreads=True),
    ),
    shown="label tasks series",
    macros="breakdowns",
    is_merged=True,
)
FAULTS = Table(
    (
        Column("fault", s.CharField),
        Column("label", s.CharField, "Fault", "first", "plain", names_row=True),
        count_column("trials", cell="span"),
        count_column("fixed", cell="span"),
        Column("rate", s.FloatField),
        Column("runs", cell="repairs", spreads=True),
    ),
    shown="label runs",
    macros="breakdowns",
    is_merged=True,
)
CAUSE_COUNTS = Table(
    (
        Column("cause", s.CharField, "Cause", "cause", "name", names_row=True),
        count_column("trials", heading="Trials", cell="opened"),
        Column("share", s.FloatField, "Share of failures", "share", "share"),
        Column("page", s.CharField),
    ),
    shown="cause trials share",
    macros="breakdowns",
)
GROUP_CHANGES = Table(
    (
        Column("group", s.CharField, "Group", "group", "prose"),
        Column("blame", s.CharField),
        Column("a", s.FloatField, "This run", "lost_by_a", "num", help_text="The points of pass^1 that a loses to it."),
        Column("b", s.FloatField, "The other", "lost_by_b", "num"),
        Column("change", s.FloatField, "Change", "growth", "num", help_text="a less b."),
    ),
    shown="group a b change",
    macros="breakdowns",
)
