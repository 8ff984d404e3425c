"""Audits stored runs again when a newer Tauboard would find something else in them."""

import logging

from django.db.models import Q

from domains import registry
from domains.data import DataError
from harness.audit.findings import AUDIT_VERSION
from harness.results.limits import UnreadableError
from harness.wording import counted
from leaderboard.models import Run
from leaderboard.services.runs.reverifying import reverify, reverify_copiers

log = logging.getLogger(__name__)


def audit_outdated_runs() -> None:
    """Oldest first, each in its own transaction, so that the next command takes up where one was interrupted."""
    stored = Run.objects.filter(audit_version__lt=AUDIT_VERSION).exclude(status=Run.Status.INCOMPLETE)
    if not stored.exists():
        return
    # A run keeps its verdict while its plug-in domain is not installed.
    outdated = stored.filter(Q(domain__in=registry.names()) | Q(settings__voice=True), header__isnull=False).order_by(
        "pk"
    )
    if waiting := list(outdated.values_list("pk", flat=True)):
        log.warning("This version audits runs differently. Auditing %s again.", counted(len(waiting), "stored run"))
    for run in (run for pk in waiting for run in outdated.filter(pk=pk)):
        try:
            reverify(run)
            reverify_copiers(run)
        except UnreadableError as error:
            log.warning("Run %s is left as it was. %s", run.pk, error)
            outdated.filter(pk=run.pk).update(audit_version=AUDIT_VERSION)
        except (DataError, registry.UnknownDomainError) as error:
            log.warning("Run %s will be audited again when its data is at hand. %s", run.pk, error)
