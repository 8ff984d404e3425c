"""Changes the labels of a stored run. They are kept in its header, so that its export carries them."""

from django.db import transaction
from msgspec.structs import replace

from harness.results.formats.stored import pack
from harness.results.labels import RunLabels
from harness.results.trajectory import Settings
from leaderboard.models import Run, RunHeader
from leaderboard.queries.runs.transcripts import header_of
from leaderboard.services.runs.reverifying import reverify
from leaderboard.services.runs.rows import describe


def label(run: Run, labels: RunLabels) -> None:
    """Lays these over those that it has. Raises `LabelError`."""
    if any(labels):
        run.declared_custom &= not labels.custom
        _store(run, labels.over(header_of(run).settings))


def declare_custom(run: Run, is_declared: bool) -> None:
    """Follows a submission's tick box. That cannot take back what the run's own file declares."""
    by_file = bool(run.settings.get("custom")) and not run.declared_custom
    if not by_file and is_declared != bool(run.settings.get("custom")):
        run.declared_custom = is_declared
        _store(run, replace(header_of(run).settings, custom=is_declared))


@transaction.atomic
def _store(run: Run, settings: Settings) -> None:
    header = header_of(run)
    run.header = RunHeader(run=run, packed=pack(replace(header, settings=settings)))
    run.header.save()
    describe(run, settings)
    run.save(update_fields=["settings", "declared_custom"])
    if settings.custom != header.settings.custom and run.status != Run.Status.INCOMPLETE:
        reverify(run)
        run.refresh_from_db()
