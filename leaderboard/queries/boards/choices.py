"""What an address may ask of a board. The pages and the API read it in the same way."""

from dataclasses import dataclass
from typing import Any, get_args

from django.utils.datastructures import MultiValueDict
from rest_framework import serializers

from harness.exports import FORMATS
from harness.results.trajectory import Mode
from harness.scoring.pass_k import MAX_K
from leaderboard.queries.missing import LARGEST_ID
from leaderboard.queries.runs.columns import BY_SORT
from leaderboard.summaries import FACETS

MODES: tuple[str, ...] = get_args(Mode)
#: More than a page offers to tick.
MOST_CHOSEN = 200
STANDARD, CUSTOM = "standard", "custom"


@dataclass(frozen=True)
class Choice:
    domain: str = ""
    edition: str = ""
    split: str = ""
    mode: str = ""
    variant: str = ""
    agents: str = STANDARD
    k: int = 1
    sort: str = "rank"
    q: str = ""
    simulator: str = ""
    organisation: str = ""
    effort: str = ""
    reproduced: bool = False
    witnessed: bool = False
    run: tuple[int, ...] = ()
    under: float | None = None
    nonstandard: bool = False
    unsolved: bool = False

    @property
    def filters(self) -> bool:
        return any((self.q, self.simulator, self.organisation, self.effort, self.reproduced, self.witnessed, self.run))


class Query(serializers.Serializer[Any]):
    @classmethod
    def read(cls, parameters: MultiValueDict[str, str]) -> dict[str, Any]:
        """The checked values of an address's parameters. Raises `ValidationError`.

        A blank parameter, which is what an untouched form sends, is no parameter.
        """
        given = parameters.copy()
        for name, values in parameters.lists():
            if not any(values):
                del given[name]
        query = cls(data=given)
        query.is_valid(raise_exception=True)
        return dict(query.validated_data)


def _text(help_text: str) -> serializers.CharField:
    return serializers.CharField(required=False, allow_blank=True, max_length=200, help_text=help_text)


class KQuery(Query):
    k = serializers.IntegerField(default=1, min_value=1, max_value=MAX_K, help_text="The k of pass^k.")


class FacetQuery(Query):
    by = serializers.ChoiceField(FACETS, default="persona")


class SolvedQuery(Query):
    solved = serializers.ChoiceField(("always", "sometimes", "never"), required=False)


class DownloadQuery(Query):
    format = serializers.ChoiceField(list(FORMATS), default="tau2", help_text="As `export_results --format` takes it.")
    passed = serializers.BooleanField(default=False, help_text="Only passes, less those that doing nothing would get.")

    def to_internal_value(self, data: Any) -> Any:
        """Everywhere else in the API, `format=json` asks for JSON."""
        return super().to_internal_value({**data.dict(), "format": "tau2"} if data.get("format") == "json" else data)


class PairQuery(KQuery):
    a = serializers.IntegerField(min_value=1, max_value=LARGEST_ID, help_text="A run's id.")
    b = serializers.IntegerField(min_value=1, max_value=LARGEST_ID, help_text="The run to set it against.")


class OpenPairQuery(KQuery):
    """The two runs to compare, either of which may be still to choose."""

    a = serializers.IntegerField(min_value=1, max_value=LARGEST_ID, required=False)
    b = serializers.IntegerField(min_value=1, max_value=LARGEST_ID, required=False)


class BoardKeyQuery(Query):
    domain = _text("Such as airline.")
    edition = _text("Such as 2025.")
    split = _text("An official split, or a task set's slug.")
    mode = serializers.ChoiceField(MODES, required=False)
    variant = _text("In voice mode, a speech complexity.")


class OverallQuery(BoardKeyQuery, KQuery):
    domain = None  # type: ignore[assignment]
    simulator = _text("The user's model, in any spelling.")


class BoardsQuery(BoardKeyQuery):
    agents = serializers.ChoiceField(
        (STANDARD, CUSTOM),
        default=STANDARD,
        help_text="`custom` ranks the runs whose only departure is the agent or its prompt, in place of verified ones.",
    )


class BoardQuery(BoardsQuery, KQuery):
    """Asks for the fullest board that fits, and says how to filter and sort its runs."""

    sort = serializers.ChoiceField(list(BY_SORT), required=False)
    q = _text("Part of a model's name.")
    simulator = _text("The user's model, in any spelling.")
    organisation = _text("An organisation's name.")
    effort = _text("A reasoning effort.")
    reproduced = serializers.BooleanField(default=False, help_text="Only runs that a rerun agreed with.")
    witnessed = serializers.BooleanField(default=False, help_text="Only runs that an outside agent played on the site.")
    run = serializers.ListField(
        child=serializers.IntegerField(), required=False, max_length=MOST_CHOSEN, help_text="Only these runs."
    )
    under = serializers.FloatField(
        required=False, min_value=0, max_value=1e6, help_text="The most that the agent may cost a trial, in dollars."
    )
    nonstandard = serializers.BooleanField(default=False, help_text="Count nonstandard runs on tasks too.")
    unsolved = serializers.BooleanField(default=False, help_text="Only tasks that no run solves.")

    @classmethod
    def choice(cls, parameters: MultiValueDict[str, str]) -> Choice:
        values = cls.read(parameters)
        return Choice(run=tuple(dict.fromkeys(values.pop("run", ()))), **values)
