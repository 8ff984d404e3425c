"""Models, their aliases, and who speaks for each organisation. Runs and claims follow every edit."""

from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from leaderboard.models import LanguageModel, ModelAlias, Organisation
from leaderboard.services.boards import catalogue


class ModelForm(forms.ModelForm[LanguageModel]):
    names = forms.CharField(
        label="Aliases",
        widget=forms.Textarea({"rows": 5}),
        help_text="One a line. Case, a provider’s prefix and the choice of space, hyphen or dot do not "
        "matter. An alias of another model moves here, with its runs and claims.",
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.instance.pk:
            self.initial["names"] = "\n".join(self.instance.aliases.order_by("key").values_list("key", flat=True))


@admin.register(LanguageModel)
class LanguageModelAdmin(admin.ModelAdmin[LanguageModel]):
    form = ModelForm
    fields = ["name", "slug", "organisation", "names"]
    list_display = ["name", "organisation", "known_as"]
    list_filter = ["organisation"]
    search_fields = ["name", "aliases__key"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[LanguageModel]:
        return super().get_queryset(request).select_related("organisation").prefetch_related("aliases")

    def known_as(self, model: LanguageModel) -> str:
        return ", ".join(alias.key for alias in model.aliases.all())

    def has_delete_permission(self, request: HttpRequest, obj: LanguageModel | None = None) -> bool:
        """A model in use goes by giving its aliases to another."""
        in_use = obj and LanguageModel.objects.published().filter(pk=obj.pk).exists()
        return not in_use and super().has_delete_permission(request, obj)

    def save_model(self, request: HttpRequest, obj: LanguageModel, form: Any, change: bool) -> None:
        obj.is_curated = True
        obj.save()
        catalogue.set_aliases(obj, [name for name in form.cleaned_data["names"].splitlines() if name.strip()])


@admin.register(ModelAlias)
class ModelAliasAdmin(admin.ModelAdmin[ModelAlias]):
    list_display = ["key", "model"]
    list_select_related = ["model"]
    ordering = ["key"]
    search_fields = ["key", "model__name"]

    def save_model(self, request: HttpRequest, obj: ModelAlias, form: Any, change: bool) -> None:
        obj.save()
        catalogue.rematch({obj.key, form.initial.get("key", obj.key)})

    def delete_model(self, request: HttpRequest, obj: ModelAlias) -> None:
        self.delete_queryset(request, ModelAlias.objects.filter(pk=obj.pk))

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[ModelAlias]) -> None:
        keys = set(queryset.values_list("key", flat=True))
        queryset.delete()
        catalogue.rematch(keys)


@admin.register(Organisation)
class OrganisationAdmin(admin.ModelAdmin[Organisation]):
    list_display = ["name", "speakers"]
    filter_horizontal = ["members"]
    search_fields = ["name", "members__username"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Organisation]:
        return super().get_queryset(request).prefetch_related("members")

    @admin.display(description="Accounts that speak for it")
    def speakers(self, organisation: Organisation) -> str:
        return ", ".join(member.get_username() for member in organisation.members.all())
