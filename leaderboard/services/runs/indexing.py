"""Builds the text index of a site that has none: a new one, or one that an earlier Tauboard stored."""

import logging

from django.db import transaction

from harness.wording import counted
from leaderboard import text_index
from leaderboard.models import Trial

log = logging.getLogger(__name__)
BATCH = 500


def index_stored_trials() -> None:
    """Each batch has its own transaction, so that another command can take up the work, or share it."""
    if text_index.exists():
        return
    if Trial.objects.exists():
        log.warning("Indexing %s for search.", counted(Trial.objects.count(), "stored trial"))
    while _index_batch():
        pass


@transaction.atomic
def _index_batch() -> bool:
    """Whether there may be more to do."""
    text_index.lock()
    if text_index.exists():
        return False
    waiting = Trial.objects.filter(pk__gt=text_index.open_draft(), transcript__isnull=False).order_by("pk")
    if batch := list(waiting.values_list(*text_index.ENTRY)[:BATCH]):
        text_index.add(batch, text_index.DRAFT)
    else:
        text_index.finish_draft()
    return bool(batch)
