"""The lists of claims on the Claims page, in the API, and beside a board, model or run."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import django_filters
from django.db.models import Q
from django.utils.datastructures import MultiValueDict
from django_filters.utils import translate_validation

from domains.bridge.banking import retrieval_in
from harness.claims.settings import mode_of, retrieval_of
from harness.results.voice import REGULAR
from leaderboard.models import Claim, LanguageModel, Run
from leaderboard.models.claims import ClaimQuerySet
from leaderboard.models.runs import Viewer
from leaderboard.queries.boards.listing import BASE, Board
from leaderboard.queries.claims.ledger import AssessedClaims, assess
from leaderboard.queries.claims.verdicts import Assessment, ClaimVerdict


class ClaimFilter(django_filters.FilterSet):  # type: ignore[misc]
    q = django_filters.CharFilter(method="_named", max_length=200, help_text="In a model, organisation or source.")
    domain = django_filters.CharFilter(max_length=200)
    model = django_filters.CharFilter("model__slug", max_length=200, help_text="A model's slug.")
    measured_by = django_filters.ChoiceFilter(choices=Claim.Party.choices)
    state = django_filters.ChoiceFilter(choices=Claim.State.choices, help_text="Only approved claims are public.")
    verdict = django_filters.ChoiceFilter(method="_once_assessed", choices=ClaimVerdict.choices)
    checks = django_filters.ChoiceFilter(
        method="_once_assessed",
        choices=[("true", "It has"), ("false", "It has not")],
        help_text="Whether a check that needs no transcripts has found something.",
    )

    def _named(self, claims: ClaimQuerySet, name: str, words: str) -> ClaimQuerySet:
        fields = ("model_name", "model__name", "organisation", "model__organisation__name", "measurer", "source")
        return claims.filter(Q(*((f"{field}__icontains", words) for field in fields), _connector=Q.OR))

    def _once_assessed(self, claims: ClaimQuerySet, name: str, value: Any) -> ClaimQuerySet:
        """Leaves the claims as they are: no verdict is in the database, so `matching` applies these filters."""
        return claims


def matching(parameters: MultiValueDict[str, str], viewer: Viewer) -> list[Assessment]:
    """The assessed claims that pass an address's filters. Raises DRF's `ValidationError`."""
    filters = ClaimFilter(parameters, Claim.objects.all())
    if not filters.is_valid():
        raise translate_validation(filters.errors)
    verdict, checks = (filters.form.cleaned_data[name] for name in ("verdict", "checks"))
    found = [each for each in assess(filters.qs, viewer) if verdict in ("", each.verdict)]
    return [each for each in found if not checks or bool(each.checks) == (checks == "true")]


def against_measured(assessments: Iterable[Assessment]) -> list[Assessment]:
    """Vendors' public claims that have been measured, and any other with a verdict. The furthest short come first."""
    wanted = (each for each in assessments if each.claim.measured_by == Claim.Party.VENDOR or each.basis)
    return sorted((each for each in wanted if each.claim.is_public and each.gap is not None), key=_by_gap)


class BoardClaims(NamedTuple):
    """The claims beside a board. The three that are named give pass^1 on its split, and are not contradicted."""

    #: The highest first. They include those that are named.
    shown: list[Assessment]
    highest: Assessment | None
    #: The highest of another model.
    second: Assessment | None
    independent: Assessment | None
    has_contradicted: bool


def of_board(ledger: AssessedClaims, board: Board, most: int) -> BoardClaims:
    """A board's highest claims. A claim that states no edition is on each edition's board.

    Among custom agents, they are those that state such an agent.
    """
    key = board.key

    def is_comparable(each: Assessment) -> bool:
        return each.k == "1" and (each.claim.split or BASE) == key.split

    found = [
        each
        for each in ledger.claims.values()
        if (each.claim.domain, mode_of(each.claim.mode, voice=each.claim.voice) or "default") == (key.domain, key.mode)
        and each.claim.edition in ("", key.edition)
        and retrieval_of(each.claim.retrieval) in ("", retrieval_in(key.edition))
        and not each.claim.second_hand
        and not (board.is_custom and each.claim.agent in ("", Claim.Agent.STANDARD))
        and (not each.claim.voice or key.variant == REGULAR)
    ]
    found.sort(key=lambda each: (not is_comparable(each), -each.score))
    comparable = list(filter(is_comparable, found))
    standing = [each for each in comparable if each.verdict != ClaimVerdict.CONTRADICTED]
    highest = next(iter(standing), None)
    second = next((each for each in standing if each.claim.name != standing[0].claim.name), None)
    independent = next((each for each in standing if each.is_reference), None)
    shown = [each for place, each in enumerate(found) if place < most or each in (highest, second, independent)]
    return BoardClaims(shown, highest, second, independent, len(standing) < len(comparable))


def of_model(ledger: AssessedClaims, model: LanguageModel) -> list[Assessment]:
    return [each for each in ledger.claims.values() if each.claim.model_id == model.pk]


def decided_by(ledger: AssessedClaims, run: Run) -> list[Assessment]:
    like = ledger.peers_of((run.model_id, run.domain)).claims
    return [each for each in like if each.basis and each.basis.run == run]


def _by_gap(each: Assessment) -> float:
    return each.gap or 0
