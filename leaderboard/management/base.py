from typing import Any

from django.core.management.base import BaseCommand, CommandError
from django.db import OperationalError

from domains.data import DataError
from domains.registry import UnknownDomainError
from leaderboard.services.site.database import prepare_database


class SiteCommand(BaseCommand):
    """Creates and migrates the database first, and ends with a plain message when it or the data cannot be had."""

    # Django's checks load every view, which would double a command's start-up time.
    requires_system_checks: list[str] = []
    suppressed_base_arguments = {"--settings", "--pythonpath", "--version", "--verbosity", "--force-color"}

    def execute(self, *args: Any, **options: Any) -> Any:
        try:
            prepare_database()
            return super().execute(*args, **options)
        except (DataError, UnknownDomainError) as error:
            raise CommandError(str(error), returncode=2) from error
        except OperationalError as error:
            raise CommandError(f"The database cannot be used: {error}", returncode=2) from error
