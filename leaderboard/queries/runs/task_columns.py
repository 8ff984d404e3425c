"""The tables that have a row for each task: a board's, a run's, and that of two runs compared."""

from functools import partial
from typing import Any

from rest_framework import serializers as s

from leaderboard.queries.columns import Column, PageField, Table, count_column, maybe_number


class TrialMarkSerializer(s.Serializer[Any]):
    id = s.IntegerField()
    page = s.CharField()
    trial = s.IntegerField(source="number")
    reward = s.FloatField(allow_null=True)
    cause = s.CharField()


class TallySerializer(s.Serializer[Any]):
    passes = s.IntegerField()
    trials = s.IntegerField()


_task_page = partial(PageField, "task", allow_null=True)

#: Of whatever has a stored `task`.
TASK_FACTS = (
    Column(
        "id", partial(s.IntegerField, allow_null=True), source="task.pk", help_text="Null if only `task_id` is known."
    ),
    Column("page", _task_page, source="task.pk"),
    Column("task_id", s.CharField, source="task.key"),
    Column("title", s.CharField, "Task", "stored_task", "task", source="task.title", names_row=True),
    Column("persona", s.CharField, source="task.persona"),
    Column("issue", s.CharField, source="task.issue"),
    Column("subtasks", s.IntegerField, source="task.subtasks"),
    Column("idle_passes", s.BooleanField, source="task.idle_passes"),
)
BOARD_TASKS = Table(
    (
        *TASK_FACTS,
        Column("pass_1", maybe_number, "pass^1", "percent", "num", "rate", "The mean over the runs that count."),
        count_column("solved_by", heading="Solved by", cell="solvers"),
        Column("runs", cell="heat", spreads=True),
    ),
    shown="title pass_1 solved_by runs",
    macros="tasks",
)

_NAMED = (
    Column("task_id", s.CharField, source="key"),
    Column("page", _task_page, source="task"),
    Column("title", s.CharField, "Task", "named_task", "task", names_row=True),
)
RUN_TASKS = Table(
    (
        *_NAMED,
        count_column("passes"),
        Column("trials", partial(TrialMarkSerializer, many=True), "Trials", "marks", "marks"),
        Column("failure", None, "First failure", "failure", "prose"),
    ),
    shown="title trials failure",
    macros="tasks",
)
PAIRED_TASKS = Table(
    (
        *_NAMED,
        Column("a", TallySerializer),
        Column("b", TallySerializer),
        Column("difference", s.FloatField, source="margin"),
        Column("b_task_id", s.CharField, source="b_key"),
        Column("runs", cell="paired", spreads=True),
        Column("comparison", None, "Trials", "beside", "beside"),
    ),
    shown="title runs comparison",
    macros="tasks",
)
