"""A trial in the API: everything that its page shows."""

from typing import Any

import msgspec
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers as fields
from rest_framework.serializers import ModelSerializer, Serializer

from harness.report.reviews import shown_reviews
from harness.report.story import TrialStory
from harness.results.formats.export import messages_as_tau2
from leaderboard.models import Trial
from leaderboard.queries.runs.stories import story_of
from leaderboard.queries.runs.trials import reviews_of

_OBJECTS = {"type": "array", "items": {"type": "object", "additionalProperties": True}}


class Words(fields.ListField):
    child = fields.CharField()

    def to_representation(self, data: Any) -> list[str]:
        return str(data).split()


class ViolationSerializer(Serializer[Any]):
    rule = fields.CharField()
    turn = fields.IntegerField()
    message = fields.CharField()


class TrialSerializer(ModelSerializer[Any]):
    page = fields.CharField(source="get_absolute_url")
    task_id = fields.CharField(source="task_key", allow_blank=True, help_text="The task's id in the benchmark.")
    trial = fields.IntegerField(source="number")
    flags = Words()
    violations = ViolationSerializer(many=True)
    tools = Words()
    failed_tools = Words()
    unfixed_faults = Words()

    class Meta:
        model = Trial
        fields = [
            *("id", "page", "run", "task", "task_id", "trial", "reward", "claimed_reward", "flags", "ending"),
            *("cause", "explanation", "cause_turn", "turns", "tools", "failed_tools", "unfixed_faults"),
            *("blame", "group", "violations"),
            *("agent_cost", "user_cost", "judge_cost"),
        ]


class ChangeSerializer(Serializer[Any]):
    path = fields.CharField(source="label", help_text="Such as `reservations.Z7GOZK.flights[0].date`.")
    before = fields.JSONField(allow_null=True)
    after = fields.JSONField(allow_null=True)
    kind = fields.CharField(help_text="`added`, `removed` or `changed`.")


class TurnChangeSerializer(ChangeSerializer):
    turn = fields.IntegerField(help_text="The index in `messages` of the call that made it.")


class DifferenceSerializer(Serializer[Any]):
    path = fields.CharField(source="change.label")
    expected = fields.JSONField(source="change.before", allow_null=True)
    actual = fields.JSONField(source="change.after", allow_null=True)
    kind = fields.CharField(source="change.kind", help_text="`added` is not expected, and `removed` is not there.")
    turn = fields.IntegerField(source="step.turn", allow_null=True, help_text="The call that answers for it.")
    action = fields.IntegerField(source="match.number", allow_null=True, help_text="An index in `actions`.")


class CheckItemSerializer(Serializer[Any]):
    subject = fields.CharField(source="label", allow_blank=True)
    met = fields.BooleanField(allow_null=True)
    turn = fields.IntegerField(allow_null=True)
    note = fields.CharField(allow_null=True, allow_blank=True)


class CheckSerializer(Serializer[Any]):
    name = fields.CharField()
    counts = fields.BooleanField(help_text="Whether the reward rests on it.")
    passed = fields.BooleanField(allow_null=True)
    items = CheckItemSerializer(many=True)


class ExpectedActionSerializer(Serializer[Any]):
    name = fields.CharField(source="action.name")
    requestor = fields.CharField(source="action.requestor")
    arguments = fields.DictField(source="action.arguments")
    writes = fields.BooleanField()
    status = fields.CharField(help_text="`matched`, `different`, `refused` or `missing`.")
    turn = fields.IntegerField(source="step.turn", allow_null=True)
    differences = ChangeSerializer(many=True, help_text="Expected arguments as `before`, and given ones as `after`.")


class NoteSerializer(Serializer[Any]):
    kind = fields.CharField(help_text="`cause`, `finding`, `flag`, `violation` or `fact`.")
    code = fields.CharField()
    message = fields.CharField()
    turn = fields.IntegerField(allow_null=True)


class SpanSerializer(Serializer[Any]):
    turn = fields.IntegerField(source="moment.turn", allow_null=True, help_text="Null at the task's start.")
    actor = fields.CharField(source="moment.actor", allow_null=True)


class FaultStateSerializer(SpanSerializer):
    state = fields.CharField(source="value", help_text="`present`, `absent`, `fixed` or `broken`.")


class TrialFaultSerializer(Serializer[Any]):
    name = fields.CharField(source="fault.name")
    description = fields.CharField(source="fault.label")
    fixable = fields.BooleanField(source="fault.fixable")
    states = FaultStateSerializer(many=True)


class RecordVersionSerializer(SpanSerializer):
    record = fields.JSONField(source="value.record", allow_null=True)
    omitted = fields.BooleanField(source="value.omitted", help_text="It stands for versions that are left out.")


class RecordSerializer(Serializer[Any]):
    table = fields.CharField()
    key = fields.CharField()
    versions = RecordVersionSerializer(many=True)


class ReadingSerializer(Serializer[Any]):
    name = fields.CharField(source="label")
    value = fields.CharField()
    trouble = fields.BooleanField()


class ScreenSerializer(SpanSerializer):
    readings = ReadingSerializer(source="value.readings", many=True)


class DualControlSerializer(Serializer[Any]):
    phone = ScreenSerializer(many=True)
    carrier = ScreenSerializer(many=True)


class SpokenTurnSerializer(Serializer[Any]):
    turn = fields.IntegerField(source="number")
    start = fields.FloatField(source="timing.start", help_text="In seconds, as are the next two.")
    end = fields.FloatField(source="timing.end")
    overlap = fields.FloatField(source="timing.overlap", help_text="How long both sides spoke at once.")
    interrupts = fields.IntegerField(source="timing.interrupts", allow_null=True, help_text="The turn it began in.")


class StorySerializer(Serializer[Any]):
    replayed = fields.BooleanField(source="is_replayed", help_text="Without a replay there are no changes or checks.")
    messages = fields.SerializerMethodField(help_text="In the reference's format.")
    changes = fields.SerializerMethodField()
    checks = CheckSerializer(source="verdict.checks", many=True)
    differences = DifferenceSerializer(source="verdict.differences", many=True)
    differences_count = fields.BooleanField(source="verdict.differences_count", help_text="Whether they fail it.")
    actions = ExpectedActionSerializer(source="matches", many=True)
    extra_writes = fields.SerializerMethodField(help_text="The turns of writes that stand for no expected action.")
    notes = NoteSerializer(source="verdict.notes", many=True)
    passages = fields.SerializerMethodField(help_text="For each rule that was broken, what the policy says.")
    faults = TrialFaultSerializer(many=True)
    records = RecordSerializer(many=True)
    dual_control = DualControlSerializer(allow_null=True)
    task_definition = fields.SerializerMethodField(help_text="In the reference's format, with the scenario.")
    policy = fields.CharField(read_only=True)
    seed = fields.IntegerField(source="trajectory.seed", allow_null=True)
    seconds = fields.FloatField(source="trajectory.seconds", allow_null=True)
    error = fields.CharField(source="trajectory.error", allow_null=True, allow_blank=True)
    damage = fields.CharField(source="trajectory.damage", allow_null=True)
    speech = SpokenTurnSerializer(source="spoken_turns", many=True, help_text="In a voice trial, when each turn was.")
    interaction_metrics = fields.JSONField(source="trajectory.voice.interaction.official", default=None)

    @extend_schema_field(_OBJECTS)
    def get_messages(self, story: TrialStory) -> list[dict[str, Any]]:
        return list(messages_as_tau2(story.trajectory.messages))

    @extend_schema_field(TurnChangeSerializer(many=True))
    def get_changes(self, story: TrialStory) -> list[dict[str, Any]]:
        plain = ChangeSerializer().to_representation
        return [{"turn": turn} | plain(change) for turn, change in story.played.changes]

    def get_passages(self, story: TrialStory) -> dict[str, str]:
        return {broken.rule: broken.passage for broken in story.broken_rules}

    def get_extra_writes(self, story: TrialStory) -> list[int]:
        return [step.turn for step in story.extra_writes]

    def get_task_definition(self, story: TrialStory) -> dict[str, Any] | None:
        definition: dict[str, Any] | None = msgspec.to_builtins(story.task and story.task.definition)
        return definition


class RemarkSerializer(Serializer[Any]):
    party = fields.CharField(source="source")
    turn = fields.IntegerField(allow_null=True, help_text="In a file's own review, it may not exist.")
    reasoning = fields.CharField()
    severity = fields.CharField(allow_null=True)
    correct_behavior = fields.CharField(allow_null=True)


class ModelReviewSerializer(Serializer[Any]):
    title = fields.CharField()
    model = fields.CharField(source="review.model", allow_blank=True)
    at_fault = fields.CharField(source="review.at_fault", allow_null=True)
    summary = fields.CharField(source="review.summary", allow_blank=True)
    remarks = RemarkSerializer(source="review.remarks", many=True)
    is_from_file = fields.BooleanField()
    is_outdated = fields.BooleanField(help_text="The trial had another reward when it was written.")


class TrialDetailSerializer(TrialSerializer, StorySerializer):
    """A trial, with its dialogue and its replay."""

    reviews = ModelReviewSerializer(many=True, read_only=True)

    class Meta(TrialSerializer.Meta):
        fields = [*TrialSerializer.Meta.fields, *StorySerializer().fields, "reviews"]

    def to_representation(self, instance: Any) -> dict[str, Any]:
        story = story_of(instance)
        reviews = {"reviews": ModelReviewSerializer(shown_reviews(story, reviews_of(instance)), many=True).data}
        return TrialSerializer().to_representation(instance) | StorySerializer().to_representation(story) | reviews
