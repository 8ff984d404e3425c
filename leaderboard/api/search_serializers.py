"""Search hits, and two trials side by side, in the API."""

from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers as fields
from rest_framework.serializers import Serializer

from harness.report.side_by_side import AlignedRow
from leaderboard.api.trial_serializers import ChangeSerializer, TrialSerializer


class HitSerializer(Serializer[Any]):
    trial = TrialSerializer()
    page = fields.CharField(help_text="The trial's page, at the turn.")
    turn = fields.IntegerField(source="place.turn", allow_null=True)
    before = fields.CharField(source="place.before", allow_blank=True)
    match = fields.CharField(source="place.match", allow_blank=True)
    after = fields.CharField(source="place.after", allow_blank=True)


class SearchSerializer(Serializer[Any]):
    candidates = fields.IntegerField(
        allow_null=True, help_text="Trials that pass the filters, `q` aside. Null with no `run` or `task`."
    )
    next = fields.CharField(allow_null=True, help_text="Follow it to its end: a page may be short, or empty.")
    results = HitSerializer(many=True)


class AlignedCallSerializer(Serializer[Any]):
    turn = fields.IntegerField()
    side = fields.CharField(source="speaker", help_text="`agent` or `user`.")
    name = fields.CharField(source="call.name")
    arguments = fields.DictField(source="call.arguments")
    failed = fields.BooleanField()


class AlignedRowSerializer(Serializer[AlignedRow]):
    status = fields.CharField(help_text="`same`, `arguments` (one tool, other arguments) or `alone` (no counterpart).")
    left = AlignedCallSerializer(source="left.call", allow_null=True)
    right = AlignedCallSerializer(source="right.call", allow_null=True)
    differences = ChangeSerializer(many=True, help_text="The left's arguments as `before`, the right's as `after`.")


class EndDifferenceSerializer(Serializer[Any]):
    path = fields.CharField(source="change.label")
    left = fields.JSONField(source="change.before", allow_null=True)
    right = fields.JSONField(source="change.after", allow_null=True)
    left_as_expected = fields.BooleanField()
    right_as_expected = fields.BooleanField()


class SideBySideSerializer(Serializer[dict[str, Any]]):
    left = TrialSerializer()
    right = TrialSerializer()
    tasks_differ = fields.BooleanField(
        source="pair.tasks_differ", help_text="Whether they were graded on two versions of the task."
    )
    calls = fields.SerializerMethodField()
    divergence = fields.IntegerField(
        source="pair.divergence", allow_null=True, help_text="The first of `calls` that is not the same."
    )
    write_divergence = fields.IntegerField(
        source="pair.write_divergence", allow_null=True, help_text="The first such that changed the state."
    )
    end_differences = EndDifferenceSerializer(
        source="pair.end_differences", many=True, allow_null=True, help_text="Null without both replays."
    )

    @extend_schema_field(AlignedRowSerializer(many=True))
    def get_calls(self, compared: dict[str, Any]) -> Any:
        return AlignedRowSerializer(compared["pair"].rows[:-1], many=True).data
