"""What a new site gets before it listens."""

from collections.abc import Callable

from django.contrib.auth.models import User
from django.core import signing

from leaderboard.services.boards import baselines
from leaderboard.services.claims import built_in

#: Each loads built-in content, unless it has done so before.
LOADERS: list[Callable[[], None]] = [built_in.load, baselines.load]
_SALT = "first-admin"
SETUP_LINK_SECONDS = 24 * 3600


def load_built_ins() -> None:
    for load in LOADERS:
        load()


def needs_admin() -> bool:
    return not User.objects.filter(is_superuser=True).exists()


def setup_token() -> str:
    return signing.dumps("", salt=_SALT).replace(":", ".")


def check_setup_token(token: str) -> None:
    """Raises `signing.BadSignature`, which is `signing.SignatureExpired` for an old token of this site's."""
    signing.loads(token.replace(".", ":"), salt=_SALT, max_age=SETUP_LINK_SECONDS)
