"""Builds the text index of a site that has none: a new one, or one that an earlier Tauboard stored."""

import logging

from django.db import transaction

from harness.wording import counted
from leaderboard import text_index
from leaderboard.models import Trial

log = logging.getLogger(__name__)
BATCH = 500


def index_stored_trials() -> None:
    """Each batch has its own transaction, so that the next command takes up where one was interrupted."""
    if text_index.exists():
        return
    done, trials = text_index.open_draft(), Trial.objects.order_by("pk").values_list(*text_index.ENTRY)
    if waiting := trials.filter(pk__gt=done).count():
        log.warning("Indexing %s for search.", counted(waiting, "stored trial"))
    while batch := list(trials.filter(pk__gt=done)[:BATCH]):
        with transaction.atomic():
            text_index.add(batch, text_index.DRAFT)
        done = batch[-1][0]
    text_index.finish_draft()
