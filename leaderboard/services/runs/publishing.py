"""Makes runs public, and private again."""

from django.db import IntegrityError, transaction

from harness.results.model_names import model_key, short_name
from leaderboard.models import Claim, LanguageModel, ModelAlias, Run
from leaderboard.models.catalogue import slugs_for
from leaderboard.services.boards import baselines
from leaderboard.services.jobs import marks
from leaderboard.services.runs import signs
from leaderboard.services.runs.reverifying import reverify, reverify_copiers


def model_named(name: str) -> LanguageModel:
    """The model that a name is an alias of, which is added to the catalogue if it is new.

    Unless it is curated, it takes this spelling when nothing public has its old one, so that a correction shows.
    """
    model = ModelAlias.objects.model_for(name) or _added(name)
    if not model.is_curated and model.name != short_name(name) and model.name not in _public_spellings(model):
        model.name = short_name(name)
        model.save(update_fields=["name"])
    return model


def _added(name: str) -> LanguageModel:
    key = model_key(name)
    slugs = slugs_for(key)
    while True:
        try:
            with transaction.atomic():
                model = LanguageModel.objects.create(slug=next(slugs), name=short_name(name))
                return ModelAlias.objects.create(key=key, model=model).model
        except IntegrityError:
            # Either another model has the slug, or another process has just added this one.
            if known := ModelAlias.objects.model_for(name):
                return known


def _public_spellings(model: LanguageModel) -> set[str]:
    public = (Run.objects.published().filter(model=model), Claim.objects.published().filter(model=model))
    return {short_name(name) for rows in public for name in rows.values_list("model_name", flat=True)}


@transaction.atomic
def publish(run: Run) -> None:
    """Also for a public run whose name has been corrected."""
    is_new = not run.is_public
    # An upload can wait in review while the run that it copies is published.
    if is_new and run.origin == Run.Origin.UPLOAD and signs.has_unrecorded_copies(run):
        reverify(run)
        run.refresh_from_db(fields=["status", "packed_breakdowns", "clearance", "cleared"])
    run.is_public = True
    run.save(update_fields=["is_public", "model_name"])
    run.model = None if run.origin == Run.Origin.BASELINE else model_named(run.model_name)
    run.save(update_fields=["model"])
    marks.refresh(run)
    if is_new:
        reverify_copiers(run)
        baselines.request_for(run)


def unpublish(run: Run) -> None:
    marks.keep_with_claims(run)
    run.is_public, run.model = False, None
    run.save(update_fields=["is_public", "model"])
    marks.refresh(run)
