"""Publishes what other sources state, each figure once."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import msgspec
from django.db import transaction

from harness.claims import locations, official
from harness.claims.figures import in_order
from harness.claims.filings import FiledClaim, Filing
from harness.claims.manifest import MANIFEST, Manifest, entry_of
from harness.claims.statement import Statement
from harness.results.formats import PassedOver, Refusal
from harness.results.formats.containers import SUBMISSION
from harness.results.limits import UnreadableError
from leaderboard.models import Claim, Run
from leaderboard.models.catalogue import alias_keys
from leaderboard.services.boards.catalogue import model_made_by
from leaderboard.services.claims import lifecycle
from leaderboard.services.runs.rows import storable


class ImportedFile(NamedTuple):
    name: str
    stated: int
    new: int


def import_path(path: Path) -> Iterator[ImportedFile | PassedOver | Refusal]:
    """A submission.json, or a folder of them, less those that a manifest.json above them does not list.

    In the official layout, other JSON lies beside them and is left out.
    """
    files, manifests = [path], {}
    if path.is_dir():
        files = sorted(path.rglob(SUBMISSION)) or sorted(path.rglob("*.json"))
        files = [file for file in files if file.name not in (MANIFEST, "submission.schema.json")]
        for file in filter(Path.is_file, {folder / MANIFEST for each in files for folder in _between(each, path)}):
            try:
                manifests[file.parent] = Manifest.read(_content(file))
            except UnreadableError as error:
                yield Refusal(str(file), str(error))
                return
    if not files:
        yield Refusal(str(path), "It holds no .json file.")
    for file in files:
        if any(each.entries and not each.lists(file) for folder, each in manifests.items() if folder in file.parents):
            yield PassedOver(str(file), f"{MANIFEST} does not list it.")
            continue
        try:
            submission = official.read(_content(file))
        except UnreadableError as error:
            yield Refusal(str(file), str(error))
        else:
            # Only an entry's name says where the official board keeps its transcripts.
            entry = entry_of(file)
            statements = submission.linked(entry) if locations.is_entry_name(entry) else submission.statements
            yield ImportedFile(str(file), len(statements), publish_statements(statements))


def _between(file: Path, top: Path) -> list[Path]:
    return [top / folder for folder in file.relative_to(top).parents]


def _content(file: Path) -> bytes:
    try:
        with file.open("rb") as source:
            return source.read(official.MAX_BYTES + 1)
    except OSError as error:
        raise UnreadableError(f"It cannot be read ({error.strerror}).") from error


@transaction.atomic
def publish_filing(filing: Filing, stored: Mapping[str, Run], *, model: str = "") -> list[FiledClaim]:
    """Publishes a submission.json's claims, if it has runs, with those as their own transcripts.

    `stored` gives each run by its file's name, and `model` replaces the name in the submission.json.
    """
    runs, checked = {each.name: stored[each.name] for each in filing.runs}, []
    for stated in filing.submission.statements if runs else []:
        statement = msgspec.structs.replace(stated, model_name=model or stated.model_name)
        publish_statements([statement])
        claim, found = claim_stating(statement), filing.check(statement)
        own = [run for run in runs.values() if run.domain == claim.domain]
        # Like a submission's, it is about the run that it came with. Once that is known, staff's edits stand.
        if found.run and found.verdict != "unverified" and not claim.attachments.filter(run=runs[found.run]).exists():
            lifecycle.describe(claim, runs[found.run])
            claim.save()
        for run in own:
            claim.attachments.get_or_create(run=run, defaults={"on_behalf": True})
        checked.append(found)
    return checked


@transaction.atomic
def publish_statements(statements: Sequence[Statement]) -> int:
    """How many were new. A stored one stays as staff have left it, but for its link and a blank retrieval."""
    link_transcripts(statements)
    claims = {claim.identity: claim for claim in map(_claim, statements)}
    for known in Claim.objects.filter(identity__in=claims).values_list("identity", flat=True):
        if retrieval := claims.pop(known).retrieval:
            Claim.objects.filter(identity=known, retrieval="").update(retrieval=retrieval)
    model_of = cache(model_made_by)
    for claim in claims.values():
        claim.model = model_of(claim.model_name, claim.organisation)
    Claim.objects.bulk_create(claims.values(), ignore_conflicts=True)
    return len(claims)


def link_transcripts(statements: Sequence[Statement]) -> None:
    """Gives stored claims the transcripts that their statements list. A copy of the same file replaces no link."""
    links = {_identity(each): storable(each.transcripts_url) for each in statements if each.transcripts_url}
    for identity, old in Claim.objects.filter(identity__in=links).values_list("identity", "transcripts_url"):
        link = links[str(identity)]
        if old.rpartition("/trajectories/")[2] != link.rpartition("/trajectories/")[2]:
            Claim.objects.filter(identity=identity).update(transcripts_url=link)


def claim_stating(statement: Statement) -> Claim:
    """The claim that a statement was published as. Raises `Claim.DoesNotExist`."""
    return Claim.objects.get(identity=_identity(statement))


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
