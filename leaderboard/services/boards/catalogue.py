"""Edits the catalogue of models, and keeps runs and claims with the model that their name is an alias of."""

from collections.abc import Collection

from django.db import transaction

from leaderboard.models import Claim, LanguageModel, ModelAlias, Organisation, Run
from leaderboard.models.catalogue import alias_keys
from leaderboard.services.jobs import marks
from leaderboard.services.runs.publishing import model_named


def organisation_named(name: str) -> Organisation:
    return Organisation.objects.filter(name__iexact=name).first() or Organisation.objects.create(name=name)


def model_made_by(name: str, organisation: str) -> LanguageModel:
    """`model_named`, with its maker filled in where the catalogue has none."""
    model = model_named(name)
    if organisation and not model.organisation_id:
        model.organisation = organisation_named(organisation)
        model.save(update_fields=["organisation"])
    return model


@transaction.atomic
def set_aliases(model: LanguageModel, names: Collection[str]) -> None:
    """Takes the names from any model that has them. A model that is left with nothing has been merged, and goes."""
    keys, before = {alias_keys(name)[0] for name in names}, set(model.aliases.values_list("key", flat=True))
    if keys == before:
        return
    losers = list(ModelAlias.objects.filter(key__in=keys - before).values_list("model", flat=True))
    ModelAlias.objects.filter(key__in=keys ^ before).delete()
    ModelAlias.objects.bulk_create(ModelAlias(key=key, model=model) for key in keys - before)
    rematch(keys ^ before)
    LanguageModel.objects.filter(pk__in=losers, aliases=None, runs=None, claims=None).delete()


@transaction.atomic
def rematch(keys: Collection[str]) -> None:
    """Finds the model again for all that goes by these aliases. What is private is matched when it is published."""
    runs = Run.objects.published().exclude(origin=Run.Origin.BASELINE)
    for rows in (runs, Claim.objects.published()):
        for name in set(rows.values_list("model_name", flat=True)):
            if any(key in keys for key in alias_keys(name)):
                rows.filter(model_name=name).update(model=model_named(name))
    marks.refresh_all()
