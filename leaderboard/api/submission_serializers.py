from functools import cached_property
from typing import Any

from django.utils.datastructures import MultiValueDict
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from domains import registry
from harness.claims.figures import figures_of
from leaderboard.models import Decision, Run, StoredFinding, Submission, Upload
from leaderboard.queries.columns import PageField
from leaderboard.queries.submissions import contents as queries

_SPELLINGS = {
    "files": "file",
    "file[]": "file",
    "files[]": "file",
    "model_name": "model",
    "organization": "organisation",
}


class PassedOverSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    reason = serializers.CharField()


class UploadSerializer(serializers.ModelSerializer[Upload]):
    passed_over = PassedOverSerializer(many=True, read_only=True, help_text="The files in it that hold no run.")

    class Meta:
        model = Upload
        fields = read_only_fields = [
            *("id", "name", "size", "state", "reason", "passed_over"),
            *("trials_done", "trials_total", "runs"),
        ]


class ReviewStepSerializer(serializers.ModelSerializer[Decision]):
    by = serializers.CharField(allow_null=True)

    class Meta:
        model = Decision
        fields = ["review", "by", "note", "created"]


class SubmittedFindingSerializer(serializers.ModelSerializer[StoredFinding]):
    task_id = serializers.CharField(source="task_key")

    class Meta:
        model = StoredFinding
        fields = ["code", "message", "task_id", "trial", "turn"]


class SubmittedRunSerializer(serializers.ModelSerializer[Run]):
    page = PageField("run", source="pk")
    model = serializers.CharField(source="model_name")

    class Meta:
        model = Run
        fields = ["id", "page", "model", "domain", "status", "pass_k", "is_public"]


class RunReportSerializer(serializers.Serializer[queries.RunReport]):
    run = serializers.IntegerField(source="run.pk")
    differing_name = serializers.CharField(help_text="The model's name in the file, if it is another model's.")
    remarks = serializers.ListField(child=serializers.CharField())
    finding_count = serializers.IntegerField()
    findings = SubmittedFindingSerializer(many=True, help_text="The first few of each code. The run has them all.")


class SubmissionSerializer(serializers.ModelSerializer[Submission]):
    page = PageField("submission", source="pk")
    model = serializers.CharField(source="model_name")
    owner = serializers.CharField()
    state = serializers.ChoiceField(Upload.State.choices, help_text="Poll until it is not `waiting`.")
    links = serializers.ListField(source="link_list", child=serializers.CharField())
    runs = serializers.SerializerMethodField()
    files = UploadSerializer(source="uploads", many=True, required=False, help_text="For its owner and staff.")
    decisions = ReviewStepSerializer(many=True, required=False, help_text="For its owner and staff.")

    class Meta:
        model = Submission
        fields = [
            *("id", "page", "state", "review", "owner", "model", "organisation", "user_model", "links", "notes"),
            *("custom", "claimed", "claims", "runs", "files", "decisions", "created", "changed"),
        ]

    @extend_schema_field(SubmittedRunSerializer(many=True))
    def get_runs(self, submission: Submission) -> list[Any]:
        runs = queries.fetched_runs(submission, self.context["request"].user)
        return [self._run_serializer.to_representation(run) for run in runs]

    @cached_property
    def _run_serializer(self) -> SubmittedRunSerializer:
        return SubmittedRunSerializer(context=self.context)

    def to_representation(self, instance: Submission) -> dict[str, Any]:
        shown = super().to_representation(instance)
        if not instance.shows_workings_to(self.context["request"].user):
            del shown["files"], shown["decisions"]
        return shown


class SubmissionDetailSerializer(SubmissionSerializer):
    reports = serializers.SerializerMethodField()

    class Meta(SubmissionSerializer.Meta):
        fields = [*SubmissionSerializer.Meta.fields, "reports"]

    @extend_schema_field(RunReportSerializer(many=True))
    def get_reports(self, submission: Submission) -> list[Any]:
        reports = queries.reports(submission, self.context["request"].user)
        return [RunReportSerializer(report).data for report in reports]


@extend_schema_field(OpenApiTypes.BINARY)
class _File(serializers.FileField):
    default_error_messages = {"invalid": "This is text, not a file. With curl, put @ before the path."}


class SubmissionInputSerializer(serializers.ModelSerializer[Submission]):
    file = serializers.ListField(
        child=_File(allow_empty_file=True),
        required=False,
        help_text="Results files, and perhaps an official submission.json. Repeatable.",
    )
    model = serializers.CharField(source="model_name", max_length=200, required=False, allow_blank=True)
    domain = serializers.CharField(required=False, allow_blank=True, help_text="For files that do not name theirs.")
    edition = serializers.CharField(required=False, allow_blank=True, help_text="For files that hold no tasks.")
    claimed = serializers.JSONField(required=False, help_text='Percentages, as JSON: {"telecom": {"1": "98.2"}}')

    class Meta:
        model = Submission
        fields = [
            *("file", "model", "organisation", "user_model", "custom"),
            *("domain", "edition", "links", "notes", "claimed"),
        ]

    def to_internal_value(self, data: Any) -> Any:
        """Takes the other spellings that people try, and `links` repeated or as a list."""
        if isinstance(data, MultiValueDict):
            given, data = data, MultiValueDict()
            for name, values in given.lists():
                data.setlistdefault(_SPELLINGS.get(name, name)).extend(values)
            if "links" in data:
                data["links"] = "\n".join(map(str, data.getlist("links")))
        elif isinstance(data, dict) and isinstance(data.get("links"), list):
            data = data | {"links": "\n".join(map(str, data["links"]))}
        return super().to_internal_value(data)

    def validate_claimed(self, claimed: Any) -> dict[str, dict[str, object]]:
        if not isinstance(claimed, dict) or not all(isinstance(series, dict) for series in claimed.values()):
            raise serializers.ValidationError('Give percentages by domain and k: {"telecom": {"1": "98.2"}}.')
        return {self.validate_domain(domain): series for domain, series in claimed.items() if domain}

    def validate(self, fields: dict[str, Any]) -> dict[str, Any]:
        if (given := fields.get("claimed")) is None:
            return fields
        try:
            claimed = {domain: figures_of(series) for domain, series in given.items()}
        except ValueError as error:
            raise serializers.ValidationError({"claimed": str(error)}) from error
        drops_zeros = any(isinstance(each, float) for series in given.values() for each in series.values())
        return fields | {"claimed": claimed, "drops_zeros": drops_zeros}

    def validate_domain(self, domain: str) -> str:
        if domain and domain not in registry.names():
            raise serializers.ValidationError(f"Give one of: {', '.join(registry.names())}.")
        return domain

    def validate_edition(self, edition: str) -> str:
        if edition and edition not in (known := queries.editions_to_give()):
            raise serializers.ValidationError(f"Give one of: {', '.join(known)}.")
        return edition


class NoteInputSerializer(serializers.Serializer[None]):
    note = serializers.CharField(default="", allow_blank=True, max_length=2000, help_text="The owner sees it.")


class DecisionInputSerializer(NoteInputSerializer):
    seen = serializers.DateTimeField(help_text="The submission's `changed`, as you read it.")
