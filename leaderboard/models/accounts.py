from django.conf import settings
from django.db import models


class Token(models.Model):
    """An API token. Only its hash is kept."""

    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=100, blank=True)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    #: Its first characters, by which its owner can tell it from others.
    hint = models.CharField(max_length=12, editable=False)
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-id"]
        verbose_name = "API token"

    def __str__(self) -> str:
        return self.name or f"{self.hint}…"


class Usage(models.Model):
    """How much of a rate limit an account or address has used. See `leaderboard.services.site.rates`."""

    key = models.CharField(max_length=100, primary_key=True)
    used = models.BigIntegerField(default=0)
    until = models.DateTimeField(db_index=True)

    def __str__(self) -> str:
        return self.key


class Receipt(models.Model):
    """A form that was sent a moment ago, and its answer. See `leaderboard.repeats`."""

    digest = models.CharField(max_length=64, primary_key=True)
    #: A hash of the CSRF cookie that came with it.
    browser = models.CharField(max_length=64, db_index=True)
    #: Where the answer led. Empty while the form is being acted on.
    location = models.TextField(blank=True)
    #: The answer's Set-Cookie values.
    cookies = models.JSONField(default=list)
    until = models.DateTimeField(db_index=True)

    def __str__(self) -> str:
        return self.location
