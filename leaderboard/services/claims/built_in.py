"""The published figures that a new site starts with, from data/claims.toml."""

import tomllib
from pathlib import Path
from typing import Any

import msgspec
from django.db import transaction

from harness.claims import locations
from harness.claims.figures import Figures, figures_of
from harness.claims.statement import Statement
from leaderboard.models.claims import LoadedContent
from leaderboard.services.boards.catalogue import organisation_named, set_aliases
from leaderboard.services.claims.imports import link_transcripts, publish_statements
from leaderboard.services.runs.publishing import model_named

FILE = Path(__file__).parents[2] / "data" / "claims.toml"
_CONTENT = "claims"
#: Loaded apart, for the sites whose claims came without them.
_LINKS = "links to transcripts"


def load() -> None:
    """Once only, so that what staff delete or rename stays that way."""
    if LoadedContent.objects.filter(name__in=(_CONTENT, _LINKS)).count() == 2:
        return
    content = tomllib.loads(FILE.read_text(encoding="utf-8"))
    stated = statements(content["sources"])
    with transaction.atomic():
        if LoadedContent.objects.get_or_create(name=_CONTENT)[1]:
            _add_models(content["models"])
            publish_statements(stated)
        if LoadedContent.objects.get_or_create(name=_LINKS)[1]:
            link_transcripts(stated)


def statements(sources: list[dict[str, Any]]) -> list[Statement]:
    """Each claim is its own fields laid over its source's."""
    return [_statement(source | claim) for source in sources for claim in source["claims"]]


def _statement(fields: dict[str, Any]) -> Statement:
    del fields["claims"]
    if listed := fields.pop("transcripts", ""):
        entry, _, name = listed.partition("/")
        location = locations.of_transcripts(entry, name, voice=fields.get("voice", False))
        fields["transcripts_url"] = locations.address_of(location)
    fields["figures"] = _series(fields["figures"])
    fields["breakdowns"] = {
        by: {part: _series(text) for part, text in fields.pop(by).items()}
        for by in ("persona", "issue")
        if by in fields
    }
    return msgspec.convert(fields, Statement)


def _series(text: str) -> Figures:
    return figures_of(dict(enumerate(text.split(), start=1)))


def _add_models(makers: dict[str, list[str | list[str]]]) -> None:
    """A run that was imported earlier has already added its model, under the name in its file."""
    for maker, entries in makers.items():
        organisation = organisation_named(maker)
        for entry in entries:
            name, *aliases = [entry] if isinstance(entry, str) else entry
            model = model_named((aliases or [name])[0])
            model.name, model.organisation, model.is_curated = name, organisation, True
            model.save()
            set_aliases(model, [name, *aliases, *model.aliases.values_list("key", flat=True)])
