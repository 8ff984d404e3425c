"""Models and who makes them. These are public, so a private run adds nothing here."""

import re
from collections.abc import Iterable

from django.conf import settings
from django.db import models
from django.urls import reverse

from leaderboard.models.revisions import Revised

_PROVIDER_PATH = re.compile(r"(?:[\w.:@~-]*/)+([\w.:@+-]+)/?")
_HOSTING_PREFIX = re.compile(r"^(?:(?:us|eu|apac|global)\.)?(?:anthropic|amazon|meta|mistral|openai)\.")
_DATED_SUFFIX = re.compile(r"(?:[-@_](?:(20\d\d-?\d\d-?\d\d)|latest))?(?:-v\d:\d)?$")


def without_provider(name: str) -> str:
    """Of `azure/gpt-4o`, the last part. In any other name, such as "A/B test", a slash is part of the name."""
    path = _PROVIDER_PATH.fullmatch(name.strip())
    return path[1] if path else name.strip()


def model_key(name: str) -> str:
    """One spelling for a model's names: no provider prefix, date or punctuation."""
    bare = _HOSTING_PREFIX.sub("", without_provider(name).lower())
    return re.sub(r"[\W_]+", "-", _DATED_SUFFIX.sub("", bare)).strip("-")[:200] or "unnamed"


def snapshot_of(name: str) -> str:
    """The date in a model's name, as eight digits, if it has one."""
    suffix = _DATED_SUFFIX.search(name.strip().lower().rstrip("/"))
    return suffix[1].replace("-", "") if suffix and suffix[1] else ""


def alias_keys(name: str) -> list[str]:
    """The aliases that a name goes by, closest first. One with a date sets that snapshot apart from the rest."""
    key, snapshot = model_key(name), snapshot_of(name)
    return [f"{key[:191]}-{snapshot}", key] if snapshot else [key]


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
