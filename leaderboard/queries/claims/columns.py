"""The table of claims."""

from functools import partial
from typing import Any, get_args

from rest_framework import serializers as s

from leaderboard.queries.claims.evidence import Kind
from leaderboard.queries.claims.verdicts import ClaimVerdict
from leaderboard.queries.columns import Column, Table, maybe_number


class MeasureSerializer(s.Serializer[Any]):
    kind = s.ChoiceField(get_args(Kind))
    by = s.CharField()
    page = s.CharField(allow_null=True)
    score = s.FloatField(allow_null=True, help_text="At the claim's `k`, from 0 to 1.")
    hosted_starts = s.IntegerField(
        allow_null=True, help_text="For a witnessed run, how many hosted runs its owner has started on its board."
    )


CLAIMS = Table(
    (
        Column("id", s.IntegerField, source="claim.pk"),
        Column("page", s.CharField),
        Column("model", s.CharField, "Model", "model", "name", "claim.name", names_row=True),
        Column("domain", s.CharField, "On", "subject", "name", "claim.domain"),
        Column("claimant", partial(s.CharField, allow_blank=True), "Claimed by", "claimant", "name", "claim.claimant"),
        Column("verdict", partial(s.ChoiceField, ClaimVerdict.values), "Verdict", "verdict", "score verdict"),
        Column("k", s.IntegerField, help_text="The lowest that it gives, which is nearly always 1."),
        Column("claimed", s.FloatField, "Claimed", "claimed", "num", "score", "From 0 to 1."),
        Column(
            "measured",
            partial(MeasureSerializer, allow_null=True),
            "Measured",
            "measured",
            "num",
            help_text="What decides it, or else the nearest independent figure.",
        ),
        Column("gap", maybe_number, "Gap", "points", "num", help_text="Measured minus claimed."),
        Column("measurer", None, "Measured by", "measurer", "short", "measured"),
    ),
    shown="model verdict claimed measured gap measurer domain claimant",
    macros="claims",
    stacks=True,
)
