"""Makes runs public, and private again."""

from django.db import transaction

from leaderboard.models import LanguageModel, ModelAlias, Run
from leaderboard.models.catalogue import model_key, without_provider


def model_named(name: str) -> LanguageModel:
    """The model that a name is an alias of, which is added to the public catalogue if it is new."""
    if known := ModelAlias.objects.model_for(name):
        return known
    key = model_key(name)
    model, _ = LanguageModel.objects.get_or_create(slug=key, defaults={"name": without_provider(name)})
    ModelAlias.objects.get_or_create(key=key, defaults={"model": model})
    return model


@transaction.atomic
def publish(run: Run) -> None:
    run.is_public = True
    run.model = None if run.origin == Run.Origin.BASELINE else model_named(run.model_name)
    run.save(update_fields=["is_public", "model", "model_name"])


def unpublish(run: Run) -> None:
    run.is_public = False
    run.save(update_fields=["is_public"])
