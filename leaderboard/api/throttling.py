import logging
from typing import Any

from django.conf import settings
from django.db import Error
from rest_framework.request import Request
from rest_framework.throttling import BaseThrottle

from leaderboard import clients
from leaderboard.services.site.rates import BatchedRate

log = logging.getLogger(__name__)
_calls = BatchedRate("API calls")


class CallsPerMinute(BaseThrottle):
    """By account, or else by address. It refuses by raising `OverLimitError`, which says what the limit is."""

    def allow_request(self, request: Request, view: Any) -> bool:
        if limit := settings.TAUBOARD_API_CALLS_PER_MINUTE:
            try:
                _calls.spend(str(request.user.pk or clients.address(request)), limit)
            except Error as error:
                # A database that cannot be written, on a full disk for instance, can still be read.
                log.warning("API calls could not be counted: %s", error)
        return True
