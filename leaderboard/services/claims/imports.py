"""Publishes what other sources state, each figure once."""

import hashlib
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import msgspec
from django.db import transaction

from harness.claims import official
from harness.claims.figures import in_order
from harness.claims.statement import Statement
from harness.results.formats import Refusal
from harness.results.limits import UnreadableError
from leaderboard.models import Claim
from leaderboard.models.catalogue import alias_keys
from leaderboard.services.boards.catalogue import model_made_by
from leaderboard.services.runs.rows import storable


class ImportedFile(NamedTuple):
    name: str
    stated: int
    new: int


def import_path(path: Path) -> Iterator[ImportedFile | Refusal]:
    """A submission.json, or a folder of them. In the official layout, other JSON lies beside them and is left out."""
    files = [path]
    if path.is_dir():
        files = sorted(path.rglob("submission.json")) or sorted(path.rglob("*.json"))
        files = [file for file in files if file.name not in ("manifest.json", "submission.schema.json")]
    if not files:
        yield Refusal(str(path), "It holds no .json file.")
    for file in files:
        try:
            with file.open("rb") as source:
                statements = official.read(source.read(official.MAX_BYTES + 1)).statements
        except OSError as error:
            yield Refusal(str(file), f"It cannot be read ({error.strerror}).")
        except UnreadableError as error:
            yield Refusal(str(file), str(error))
        else:
            yield ImportedFile(str(file), len(statements), publish_statements(statements))


@transaction.atomic
def publish_statements(statements: Sequence[Statement]) -> int:
    """How many were new. One that is there already stays as staff have left it."""
    claims = {claim.identity: claim for claim in map(_claim, statements)}
    for known in Claim.objects.filter(identity__in=claims).values_list("identity", flat=True):
        del claims[known]
    model_of = cache(model_made_by)
    for claim in claims.values():
        claim.model = model_of(claim.model_name, claim.organisation)
    Claim.objects.bulk_create(claims.values(), ignore_conflicts=True)
    return len(claims)


def _claim(statement: Statement) -> Claim:
    fields = storable(msgspec.structs.asdict(statement))
    for field in Claim._meta.concrete_fields:
        if isinstance(fields.get(field.name), str):
            fields[field.name] = fields[field.name][: field.max_length]
    return Claim(state=Claim.State.APPROVED, identity=_identity(statement), **fields)


def _identity(statement: Statement) -> str:
    """Of what was measured and found. Official files share one name, and their notes are revised."""
    setting = [statement.domain, statement.voice, statement.mode, statement.agent, statement.reasoning_effort]
    figures = [(k, float(figure)) for k, figure in in_order(statement.figures)]
    parts = [alias_keys(statement.model_name), statement.measurer, statement.date, statement.simulator]
    return hashlib.sha256(msgspec.json.encode([*parts, *setting, figures])).hexdigest()
