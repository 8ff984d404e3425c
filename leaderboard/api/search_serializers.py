"""Search hits, and two trials side by side, in the API."""

from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers as fields
from rest_framework.serializers import Serializer

from leaderboard.api.trial_serializers import ChangeSerializer, TrialSerializer
from leaderboard.viewer.side_by_side import Row, SideBySide


class HitSerializer(Serializer[Any]):
    trial = TrialSerializer()
    page = fields.CharField(help_text="The trial's page, at the turn.")
    turn = fields.IntegerField(source="place.turn", allow_null=True)
    before = fields.CharField(source="place.before", allow_blank=True)
    match = fields.CharField(source="place.match", allow_blank=True)
    after = fields.CharField(source="place.after", allow_blank=True)


class SearchSerializer(Serializer[Any]):
    candidates = fields.IntegerField(help_text="How many trials pass the filters, `q` aside.")
    next = fields.CharField(allow_null=True, help_text="Follow it to its end: a page may be short, or empty.")
    results = HitSerializer(many=True)


class AlignedCallSerializer(Serializer[Any]):
    turn = fields.IntegerField()
    side = fields.CharField(source="speaker", help_text="`agent` or `user`.")
    name = fields.CharField(source="call.name")
    arguments = fields.DictField(source="call.arguments")
    failed = fields.BooleanField()


class AlignedRowSerializer(Serializer[Row]):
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


class SideBySideSerializer(Serializer[SideBySide]):
    left = TrialSerializer(source="left.trial")
    right = TrialSerializer(source="right.trial")
    tasks_differ = fields.BooleanField(help_text="Whether they were graded on two versions of the task.")
    calls = fields.SerializerMethodField()
    divergence = fields.IntegerField(allow_null=True, help_text="The first of `calls` that is not the same.")
    write_divergence = fields.IntegerField(allow_null=True, help_text="The first such that changed the state.")
    end_differences = EndDifferenceSerializer(many=True, allow_null=True, help_text="Null without both replays.")

    @extend_schema_field(AlignedRowSerializer(many=True))
    def get_calls(self, pair: SideBySide) -> Any:
        return AlignedRowSerializer(pair.rows[:-1], many=True).data  # type: ignore[arg-type]
