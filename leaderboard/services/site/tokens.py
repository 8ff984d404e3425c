"""API tokens. They are random and long, so a fast hash keeps them safe."""

import hashlib
import secrets

from django.contrib.auth.models import User
from django.utils.crypto import salted_hmac

from leaderboard.models.accounts import Token

PREFIX = "tau_"
# Every call with a token reads it, and the ORM would take a millisecond to build it.
_OWNER = (
    f"SELECT owner.* FROM {User._meta.db_table} owner JOIN {Token._meta.db_table} token ON token.owner_id = owner.id "
    "WHERE token.digest = %s AND owner.is_active"
)


def create(owner: User, name: str = "", seed: str = "") -> str:
    """The token itself. It can be had again only with the `seed`, which is not stored."""
    hint = PREFIX + secrets.token_hex(2)
    secret = _grown(owner, name, seed or secrets.token_hex(), hint)
    Token.objects.create(owner=owner, name=name, digest=_digest(secret), hint=hint)
    return secret


def made_from(owner: User, name: str, seed: str) -> str | None:
    """The token that `create` gave for these, unless it has been revoked."""
    candidates = ((token, _grown(owner, name, seed, token.hint)) for token in owner.tokens.filter(name=name))
    return next((secret for token, secret in candidates if token.digest == _digest(secret)), None)


def owner_of(secret: str) -> User | None:
    return next(iter(User.objects.raw(_OWNER, [_digest(secret)])), None)


def _grown(owner: User, name: str, seed: str, hint: str) -> str:
    """The hint is random, so a seed that is used again does not bring a revoked token back."""
    return hint + salted_hmac(__name__, repr((owner.pk, name, seed, hint)), algorithm="sha256").hexdigest()[:44]


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()
