import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.core.exceptions import ImproperlyConfigured
from django.core.management.base import BaseCommand, CommandError
from django.db import DatabaseError, OperationalError

from domains.data import DataError
from domains.registry import UnknownDomainError
from harness import commands
from harness.results.labels import LabelError
from leaderboard.services.site import home, scratch


class SiteCommand(BaseCommand):
    """Readies the site first, and ends with a plain message when it or the data cannot be had."""

    # Django's checks load every view, which would double a command's start-up time.
    requires_system_checks: list[str] = []
    suppressed_base_arguments = {"--settings", "--pythonpath", "--version", "--verbosity", "--force-color"}
    #: True for a command that has no use for a new site, so that it refuses a home that was mistyped.
    needs_site = False

    def execute(self, *args: Any, **options: Any) -> Any:
        with plain_errors():
            self.prepare(options)
            return super().execute(*args, **options)

    def prepare(self, options: dict[str, Any]) -> None:
        open_site(must_exist=self.needs_site)


def open_site(*, must_exist: bool) -> None:
    """Migrates the site, or creates it and says where."""
    # Loaded late: the command imports this module before Django is set up.
    from leaderboard.services.site.database import prepare_database

    if must_exist:
        home.require_site()
    elif not home.holds_site():
        home.prepare_home()
        print(f"Creating a new site in {home.whereabouts()}.", file=sys.stderr)
    prepare_database()
    scratch.delete_abandoned()


@contextmanager
def plain_errors() -> Iterator[None]:
    """Turns what an operator can put right into a `CommandError`."""
    try:
        yield
    except (
        DataError,
        UnknownDomainError,
        ImproperlyConfigured,
        home.SiteError,
        LabelError,
        commands.CommandError,
    ) as error:
        raise CommandError(str(error), returncode=2) from error
    except DatabaseError as error:
        if home.is_damage(error):
            message = f"{home.database_file()} is damaged ({error}). Put a backup in its place with `tauboard restore`."
            raise CommandError(message, returncode=2) from error
        if isinstance(error, OperationalError):
            raise CommandError(f"The database cannot be used: {error}", returncode=2) from error
        raise
    except PermissionError as error:
        raise CommandError(f"Cannot use {error.filename or 'a file'} ({error.strerror}).", returncode=2) from error
