"""Remembers the forms that were just acted on. It is in the database, since a repeat may reach another process."""

import time
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from leaderboard.models.accounts import Receipt

#: A request that has not answered after this long is taken to have died.
PATIENCE = timedelta(minutes=2)
#: Short, since the same form from a page that was left open may well be meant again.
KEPT = timedelta(minutes=1)
#: Sending files again takes as long as it did the first time.
KEPT_WITH_FILES = timedelta(minutes=10)


def claim(digest: str, browser: str) -> Receipt:
    """The form's receipt, which has no location if the caller is to act. It waits while another request is acting."""
    while True:
        now = timezone.now()
        Receipt.objects.filter(until__lt=now).delete()
        receipt, is_new = Receipt.objects.get_or_create(
            digest=digest, defaults={"browser": browser, "until": now + PATIENCE}
        )
        if is_new or receipt.location:
            return receipt
        time.sleep(0.1)


@transaction.atomic
def keep(receipt: Receipt, location: str, cookies: list[str], *, has_files: bool) -> None:
    """Stores a form's answer.

    Only a browser's last form is kept: Pause, Resume, and Pause again from the first page is no repeat.
    """
    Receipt.objects.filter(browser=receipt.browser).exclude(location="").delete()
    until = timezone.now() + (KEPT_WITH_FILES if has_files else KEPT)
    Receipt.objects.filter(pk=receipt.pk).update(location=location, cookies=cookies, until=until)
