"""Boards, their tabs, tasks and models, as the API gives them."""

from typing import Any

import msgspec
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers as s

from leaderboard.api.run_serializers import (
    FaultCountSerializer,
    GroupSerializer,
    Output,
    RunNameSerializer,
    RunScoreSerializer,
    RunSerializer,
    interval_field,
)
from leaderboard.models import Run
from leaderboard.queries.boards.listing import Board
from leaderboard.queries.boards.overall_columns import OVERALL
from leaderboard.queries.boards.ranking import RankedRun, leagues_of
from leaderboard.queries.boards.task_grid import TaskRow
from leaderboard.queries.columns import serializer_of
from leaderboard.queries.runs.task_columns import BOARD_TASKS, TASK_FACTS, TrialMarkSerializer
from leaderboard.queries.runs.tasks import TaskProfile

_LEADERS = 5


class EntrySerializer(RunSerializer):
    """A run, with its place among those that met the same user simulator."""

    rank = s.IntegerField(allow_null=True, required=False)
    tied_with_above = s.BooleanField(required=False)

    def to_representation(self, instance: RankedRun) -> dict[str, Any]:
        place = {"rank": instance.rank, "tied_with_above": instance.is_tied}
        return place | super().to_representation(instance.run) | place


class LeaderSerializer(RunScoreSerializer):
    simulator = s.CharField(source="simulator_name")


class BoardNameSerializer(Output):
    domain = s.CharField(source="key.domain")
    edition = s.CharField(source="key.edition")
    split = s.CharField(source="key.split")
    mode = s.CharField(source="key.mode")
    variant = s.CharField(source="key.variant", help_text="In voice mode, the speech complexity. Else empty.")
    page = s.CharField()


class BoardSerializer(BoardNameSerializer):
    tasks = s.IntegerField(source="task_count", allow_null=True)
    floor = s.FloatField(allow_null=True, help_text="What doing nothing scores.")
    ranked = s.SerializerMethodField(help_text="How many runs rank.")
    leaders = s.SerializerMethodField(help_text=f"The best {_LEADERS} by pass^1 with each user simulator.")
    baselines = RunScoreSerializer(many=True)

    def get_ranked(self, board: Board) -> int:
        return len(board.ranked)

    @extend_schema_field(LeaderSerializer(many=True))
    def get_leaders(self, board: Board) -> Any:
        leaders = [entry.run for league in leagues_of(board, 1) for entry in league.entries[:_LEADERS]]
        return LeaderSerializer(leaders, many=True).data


class OverallSerializer(serializer_of(OVERALL.columns)):  # type: ignore[misc]
    """A model's mean over the three domains, with the run that counts in each."""


class OverviewCellSerializer(Output):
    board = BoardNameSerializer()
    run = LeaderSerializer()


class RunGroupSerializer(Output):
    run = RunNameSerializer()
    score = GroupSerializer()


class RunFaultSerializer(Output):
    run = RunNameSerializer()
    count = FaultCountSerializer()


class OfferSerializer(Output):
    run = RunNameSerializer(source="offer.run")
    simulator = s.CharField(source="offer.run.simulator_name")
    score = s.FloatField(source="offer.score")
    cost = s.FloatField(source="offer.cost")
    cost_per_pass = s.FloatField(source="offer.run.cost_per_pass", allow_null=True)
    on_frontier = s.BooleanField(source="offer.on_frontier")
    is_best = s.BooleanField(help_text="The best with its simulator, within the budget `under`.")


class GainSerializer(Output):
    difference = s.FloatField()
    interval = interval_field()
    p_value = s.FloatField()


class ArmSerializer(Output):
    by = s.ChoiceField(("mode", "policy"))
    setting = s.CharField(source="row.setting")
    simulator = s.CharField(source="row.named_by.simulator_name")
    arm = s.CharField(source="arm.name")
    run = RunScoreSerializer(source="arm.run")
    gain = GainSerializer(source="arm.gain", allow_null=True, help_text="Against the first arm, paired by task.")


class TaskRowSerializer(serializer_of(BOARD_TASKS.columns)):  # type: ignore[misc]
    runs = s.SerializerMethodField(help_text="The share of trials passed, by run id: the leaders, or those in `run`.")

    def get_runs(self, row: TaskRow) -> dict[str, float]:
        runs: list[Run] = self.context["runs"]
        return {str(run.pk): row.tally(run).pass_k(1) for run in runs}


class TaskChangeSerializer(Output):
    path = s.CharField(source="label")
    before = s.JSONField(allow_null=True)
    after = s.JSONField(allow_null=True)


class VersionSerializer(Output):
    edition = s.CharField()
    task_id = s.CharField(source="key")
    is_earlier = s.BooleanField()
    changes = TaskChangeSerializer(many=True)


class TaskProfileSerializer(serializer_of(TASK_FACTS)):  # type: ignore[misc]
    domain = s.CharField(source="task.domain")
    edition = s.CharField(source="task.edition")
    is_official = s.BooleanField(source="task.is_official")
    definition = s.SerializerMethodField(help_text="In the reference's format.")
    faults = s.ListField(child=s.CharField())
    known_faults = s.ListField(child=s.CharField())
    expected_changes = TaskChangeSerializer(source="changes", many=True, allow_null=True)
    editions = VersionSerializer(source="versions", many=True)

    def get_definition(self, profile: TaskProfile) -> dict[str, Any]:
        return dict(msgspec.to_builtins(profile.task.definition))


class AttemptSerializer(Output):
    run = RunNameSerializer()
    trials = TrialMarkSerializer(many=True)


class LanguageModelSerializer(Output):
    slug = s.CharField()
    name = s.CharField()
    organisation = s.CharField(source="organisation.name", allow_null=True)
    page = s.CharField(source="get_absolute_url")
