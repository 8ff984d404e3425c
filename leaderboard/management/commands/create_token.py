from argparse import ArgumentParser
from typing import Any

from django.contrib.auth.models import User
from django.core.management.base import CommandError

from leaderboard.management.base import SiteCommand
from leaderboard.services.site import tokens


class Command(SiteCommand):
    help = "Print a new API token for an account. It is shown only this once."
    needs_site = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("username")
        parser.add_argument("--name", default="", help="what the account's page calls the token")

    def handle(self, *, username: str, name: str, **_: Any) -> None:
        owner = User.objects.filter(username=username, is_active=True).first()
        if owner is None:
            raise CommandError(f"There is no active account called {username!r}.", returncode=2)
        self.stdout.write(tokens.create(owner, name[:100]))
