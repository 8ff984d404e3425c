"""Models and who makes them. A private run adds nothing here, and a model shows only while it has a public use."""

import re
from collections.abc import Iterable, Iterator
from itertools import count
from typing import Self

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils.text import slugify

from harness.results.model_names import model_key, snapshot_of, spelling
from leaderboard.models.revisions import Revised, RevisedQuerySet


def alias_keys(name: str) -> list[str]:
    """The aliases that a name goes by, closest first. A dated id that is an alias itself is set apart by it."""
    return list(dict.fromkeys([spelling(name), model_key(name)]))


def slugs_for(key: str) -> Iterator[str]:
    """Addresses for a new model, best first. Names that differ only in their symbols would share the first."""
    slug = slugify(re.sub(r"\W", "-", key.replace("+", "-plus-")), allow_unicode=True)[:190] or "model"
    yield slug
    yield from (f"{slug}--{number}" for number in count(2))


class Organisation(Revised):
    name = models.CharField(max_length=200, unique=True)
    members = models.ManyToManyField(
        settings.AUTH_USER_MODEL, blank=True, related_name="organisations", help_text="Accounts that speak for it."
    )

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


class LanguageModelQuerySet(RevisedQuerySet["LanguageModel"]):
    def published(self) -> Self:
        """Those that have a public run or claim."""
        with_runs, with_claims = self.filter(runs__is_public=True), self.filter(claims__state="approved")
        return self.filter(Q(pk__in=with_runs.values("pk")) | Q(pk__in=with_claims.values("pk")))


class LanguageModel(Revised):
    name = models.CharField(max_length=200)
    slug = models.SlugField(max_length=200, unique=True, allow_unicode=True)
    organisation = models.ForeignKey(Organisation, models.SET_NULL, null=True, blank=True, related_name="models")
    #: Named by staff or by the built-in list. Any other model is spelled as one of its public runs or claims is.
    is_curated = models.BooleanField(default=False, editable=False)

    objects = LanguageModelQuerySet.as_manager()  # type: ignore[misc]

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
