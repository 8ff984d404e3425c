"""API tokens. They are random and long, so a fast hash keeps them safe."""

import hashlib
import secrets

from django.contrib.auth.models import User

from leaderboard.models.accounts import Token

PREFIX = "tau_"


def create(owner: User, name: str = "") -> str:
    """The token itself, which cannot be had again."""
    secret = PREFIX + secrets.token_hex(24)
    Token.objects.create(owner=owner, name=name, digest=_digest(secret), hint=secret[: len(PREFIX) + 4])
    return secret


def owner_of(secret: str) -> User | None:
    return User.objects.filter(tokens__digest=_digest(secret), is_active=True).first()


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()
