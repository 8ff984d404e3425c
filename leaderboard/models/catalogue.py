"""Models and who makes them. These are public, so a private run adds nothing here."""

from collections.abc import Iterable

from django.conf import settings
from django.db import models
from django.urls import reverse

from harness.results.model_names import model_key as model_key
from harness.results.model_names import snapshot_of as snapshot_of
from harness.results.model_names import spelling
from harness.results.model_names import without_provider as without_provider
from leaderboard.models.revisions import Revised


def alias_keys(name: str) -> list[str]:
    """The aliases that a name goes by, closest first. A dated id that is an alias itself is set apart by it."""
    return list(dict.fromkeys([spelling(name), model_key(name)]))


class Organisation(Revised):
    name = models.CharField(max_length=200, unique=True)
    members = models.ManyToManyField(
        settings.AUTH_USER_MODEL, blank=True, related_name="organisations", help_text="Accounts that speak for it."
    )

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


class LanguageModel(Revised):
    name = models.CharField(max_length=200)
    slug = models.SlugField(max_length=200, unique=True, allow_unicode=True)
    organisation = models.ForeignKey(Organisation, models.SET_NULL, null=True, blank=True, related_name="models")

    class Meta:
        ordering = ["name"]
        verbose_name = "model"

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("model", args=[self.slug])


class ModelAliasQuerySet(models.QuerySet["ModelAlias"]):
    def model_for(self, name: str) -> LanguageModel | None:
        return self.models_for([name])[name]

    def models_for(self, names: Iterable[str]) -> dict[str, LanguageModel | None]:
        keys = {name: alias_keys(name) for name in names}
        aliases = self.select_related("model__organisation").filter(key__in=set().union(*keys.values()))
        known = {alias.key: alias.model for alias in aliases}
        return {name: next((known[key] for key in keys[name] if key in known), None) for name in keys}

    def same_model(self, one: str, other: str) -> bool:
        """Whether two names are one model, by their spelling or by the catalogue. Two dated snapshots are not."""
        if len({snapshot_of(one), snapshot_of(other)} - {""}) > 1:
            return False
        known = self.models_for([one, other])
        return (known[one] or model_key(one)) == (known[other] or model_key(other))


class ModelAlias(models.Model):
    key = models.CharField(max_length=200, unique=True, help_text="Any name of the model; it is kept in one spelling.")
    model = models.ForeignKey(LanguageModel, models.CASCADE, related_name="aliases")

    objects = ModelAliasQuerySet.as_manager()

    class Meta:
        verbose_name_plural = "model aliases"

    def __str__(self) -> str:
        return self.key

    def clean(self) -> None:
        self.key = alias_keys(self.key)[0]
