"""The columns of the tables of runs, each declared once for the pages, the CSV, the JSON and the ranking's sorts.

To add one, declare it in `COLUMNS`, and name it in those of the `TABLES` that are to show it. If no macro draws its
kind of value, add one to `templates/leaderboard/macros/run_cells.jinja`.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

from rest_framework import serializers as s

from leaderboard.models import Run
from leaderboard.queries.columns import Column, maybe_number


@dataclass(frozen=True)
class RunColumn(Column):
    #: The `sort` parameter that orders a ranking by it.
    sort: str = ""
    descending: bool = False
    #: Whether a ranking fills it in for the baselines too.
    of_baselines: bool = False


class SolvedSerializer(s.Serializer[Any]):
    always = s.IntegerField()
    sometimes = s.IntegerField()
    never = s.IntegerField()


class _TextOrNull(s.CharField):
    def to_representation(self, value: Any) -> Any:
        return value or None


_maybe_text = partial(_TextOrNull, allow_null=True, read_only=True)
_maybe_date = partial(s.DateField, allow_null=True)
_words = partial(RunColumn, field=s.CharField, style="short")
_count = partial(RunColumn, field=s.IntegerField, cell="count", style="num")
_cost = partial(RunColumn, field=maybe_number, cell="cost", style="num")

#: In the order of the API's fields.
COLUMNS = (
    # A row is given these three, since they depend on the other runs in the table.
    RunColumn("rank", None, "Rank", "rank", "rank", sort="rank"),
    RunColumn("run", None, "Run", "name", "name", names_row=True),
    RunColumn("on_frontier", None, "Frontier", "yes"),
    # Wherever the API mentions a run, it gives its name, status and scores, so these three need no field.
    RunColumn("model", None, "Model", "name", "name", source="name", names_row=True, sort="model", of_baselines=True),
    RunColumn("status", None, "Status", "status", of_baselines=True),
    RunColumn("pass_k", None, "pass^k", "score", "score", source="scores.estimates", of_baselines=True),
    RunColumn(
        "clean_pass",
        maybe_number,
        "Clean pass",
        "clean",
        "num",
        help_text="pass^1, counting only passes that broke no checked rule. Null where rules cannot be checked.",
        sort="clean_pass",
        descending=True,
    ),
    RunColumn("name", _maybe_text, source="label", help_text="The run's own name, if it was given one."),
    RunColumn("tags", partial(s.DictField, child=s.CharField())),
    _words("organisation", heading="Organisation", source="maker"),
    _words("reasoning_effort", heading="Effort"),
    _words("domain"),
    _words("edition"),
    _words("split", field=_maybe_text, help_text="Null when its tasks are no whole split."),
    _words("mode"),
    _words("simulator", heading="User simulator", source="simulator_name"),
    RunColumn("origin", partial(s.ChoiceField, Run.Origin.values)),
    RunColumn("is_public", s.BooleanField),
    RunColumn("reproduced", s.BooleanField),
    _count("tasks", heading="Tasks", source="task_count"),
    _count("trials", heading="Trials", source="trial_count", sort="trials", descending=True, of_baselines=True),
    RunColumn("solved", SolvedSerializer, source="scores.solved"),
    _cost("agent_cost", heading="$/trial", help_text="Dollars a trial.", sort="cost"),
    _cost("user_cost"),
    _cost("judge_cost"),
    _cost("cost_per_pass", heading="$/pass", sort="cost_per_pass"),
    _count("turns", field=maybe_number, heading="Turns", source="mean_turns", sort="turns"),
    RunColumn("date", _maybe_date, "Date", style="num date", sort="date", descending=True),
    # Other views of what the API gives above.
    RunColumn("labelled", None, "Model", "labelled", "name", source="name", names_row=True),
    RunColumn("entrant", None, "Model", "entrant", "name", "name", names_row=True, sort="model", of_baselines=True),
    RunColumn("own_agent", None, "Agent", "own_agent", "name"),
    RunColumn("board", None, "Board", "board", "name", source="domain"),
    RunColumn("departures", None, "What differs", "departures", "why", source="breakdowns.departures"),
    *(
        RunColumn(often, None, often.capitalize(), f"solved_{often}", "num", source=f"scores.solved.{often}")
        for often in ("always", "sometimes", "never")
    ),
    RunColumn("trials_a_task", None, "Trials a task", "length", "num", source="pass_k"),
)
BY_NAME = {column.name: column for column in COLUMNS}
BY_SORT = {column.sort: column for column in COLUMNS if column.sort}

#: What each table on the pages shows, from left to right. `pass_k` stands for a column for each k.
TABLES = {
    "ranking": (
        "rank model pass_k clean_pass status organisation reasoning_effort trials agent_cost cost_per_pass turns date"
    ),
    "custom": "rank entrant pass_k clean_pass own_agent organisation reasoning_effort trials agent_cost turns date",
    "nonstandard": "model pass_k departures simulator tasks trials agent_cost date",
    "not_reproduced": "model pass_k status simulator reasoning_effort trials date",
    "runs": "labelled pass_k status board simulator reasoning_effort tasks trials agent_cost date",
    "cost": "model pass_k agent_cost cost_per_pass on_frontier",
    "reliability": "run pass_k",
    "solved": "run always sometimes never trials_a_task",
}
