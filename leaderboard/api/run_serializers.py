"""Runs, tasks and comparisons, as the API gives them. Scores are fractions, and null is unknown."""

from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers as s

from harness.explain.fixes import BLAMES
from harness.scoring.statistics import Estimate
from leaderboard.models import Run
from leaderboard.models.runs import RerunVerdict
from leaderboard.queries.boards.breakdown_columns import CAUSE_COUNTS, FAULTS, GROUP_CHANGES, GROUPS
from leaderboard.queries.columns import PageField, serializer_of
from leaderboard.queries.runs.columns import COLUMNS
from leaderboard.queries.runs.details import settings_of
from leaderboard.queries.runs.task_columns import PAIRED_TASKS, RUN_TASKS


class Output(s.Serializer[Any]):
    """Only ever written out."""


def interval_field(**options: Any) -> s.ListField:
    return s.ListField(child=s.FloatField(), help_text="The ends of the 95% interval.", **options)


class WithEstimates(Output):
    pass_k = s.SerializerMethodField(help_text="By k.")
    intervals = s.SerializerMethodField(help_text="By k: the ends of the 95% interval over tasks.")
    standard_errors = s.SerializerMethodField(help_text="By k, over tasks.")

    def estimates(self, row: Any) -> dict[int, Estimate]:
        found: dict[int, Estimate] = row.estimates
        return found

    def get_pass_k(self, row: Any) -> dict[str, float]:
        return {str(k): each.value for k, each in self.estimates(row).items()}

    def get_intervals(self, row: Any) -> dict[str, list[float]]:
        return {str(k): [each.low, each.high] for k, each in self.estimates(row).items()}

    def get_standard_errors(self, row: Any) -> dict[str, float | None]:
        return {str(k): each.error for k, each in self.estimates(row).items()}


class RunNameSerializer(Output):
    id = s.IntegerField()
    page = PageField("run", source="pk")
    model = s.CharField(source="model_name", help_text="As the submitter or the file gave it.")
    model_label = s.CharField(source="name", help_text="Its name in the catalogue, which pages show.")
    status = s.ChoiceField(Run.Status.values)
    rerun = s.SerializerMethodField(help_text="The verdict of this site's reruns. Null until one is done.")
    witnessed = s.BooleanField(help_text="Whether an outside agent played it on this site, to its end.")
    hosted_starts = s.SerializerMethodField(
        help_text="For a witnessed run, how many hosted runs its owner has started on its board. Else null."
    )

    def get_hosted_starts(self, run: Run) -> int | None:
        return run.hosted_starts if run.witnessed else None

    @extend_schema_field(s.ChoiceField(RerunVerdict.values, allow_null=True))
    def get_rerun(self, run: Run) -> str | None:
        return run.rerun_verdict or None


class RunScoreSerializer(RunNameSerializer, WithEstimates):
    def estimates(self, row: Run) -> dict[int, Estimate]:
        return row.scores.estimates

    def get_pass_k(self, row: Run) -> dict[str, float]:
        return {} if row.status == Run.Status.INCOMPLETE else dict(row.pass_k)


class RunSerializer(RunScoreSerializer, serializer_of(COLUMNS)):  # type: ignore[misc]
    """A run, with its scores, settings and costs."""


class RunDetailSerializer(RunSerializer):
    floor = s.FloatField(source="scores.floor", allow_null=True, help_text="What doing nothing scores on its tasks.")
    clearance = s.CharField(help_text="Why staff set aside a doubtful run's signs. Empty if they have not.")
    settings = s.SerializerMethodField()
    finding_counts = s.SerializerMethodField(help_text="By code.")
    interaction_metrics = s.JSONField(
        source="breakdowns.interaction.official", default=None, help_text="For a voice run, under their official names."
    )

    def get_settings(self, run: Run) -> dict[str, Any]:
        return settings_of(run, with_seeds=self.context["is_open"])

    def get_finding_counts(self, run: Run) -> dict[str, int]:
        return {code: count for code, _, count in self.context["finding_counts"]}


class AuditFindingSerializer(Output):
    code = s.CharField(source="finding.code")
    sign = s.CharField(source="finding.sign", help_text="Which sign of unreal play it is. Empty for other findings.")
    status = s.CharField(source="finding.status")
    message = s.CharField(source="finding.message")
    task_id = s.CharField(source="finding.task_key")
    trial = s.IntegerField(source="finding.trial", allow_null=True)
    turn = s.IntegerField(source="finding.turn", allow_null=True)
    page = s.CharField()


class GroupSerializer(WithEstimates, serializer_of(GROUPS.columns)):  # type: ignore[misc]
    """A run's scores on one group of tasks."""


class FaultCountSerializer(serializer_of(FAULTS.columns)):  # type: ignore[misc]
    """The trials that began with a fault, and those that ended without it."""


class CauseCountSerializer(serializer_of(CAUSE_COUNTS.columns)):  # type: ignore[misc]
    """The trials that failed for one cause."""


class FixSerializer(Output):
    """The failed trials that have one rule, tool or argument in common."""

    group = s.CharField()
    blame = s.ChoiceField(list(BLAMES))
    trials = s.IntegerField()
    points = s.FloatField(help_text="Of pass^1, out of 100.")
    others_pass = s.IntegerField(allow_null=True, help_text="Its trials on tasks that most other ranked runs pass.")
    page = s.CharField()


class GroupChangeSerializer(serializer_of(GROUP_CHANGES.columns)):  # type: ignore[misc]
    """A group of failures that costs two runs different points."""


class TaskLineSerializer(serializer_of(RUN_TASKS.columns)):  # type: ignore[misc]
    """A task, with one run's trials of it."""


class PairSerializer(serializer_of(PAIRED_TASKS.columns)):  # type: ignore[misc]
    """A task, with two runs' counts on it."""


class RunComparisonSerializer(Output):
    a = RunScoreSerializer()
    b = RunScoreSerializer()
    k = s.IntegerField()
    difference = s.FloatField(source="result.difference", help_text="a less b, on the tasks that they share.")
    interval = interval_field(source="result.interval")
    p_value = s.FloatField(source="result.p_value")
    sentence = s.CharField()
    tasks = s.IntegerField(source="result.tasks")
    won = s.IntegerField(source="result.won")
    lost = s.IntegerField(source="result.lost")
    tied = s.IntegerField(source="result.tied")
    warnings = s.ListField(child=s.CharField())
