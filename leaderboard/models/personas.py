from django.core.validators import RegexValidator
from django.db import models


class Persona(models.Model):
    """A manner for the simulated user. A task set keeps its own copy of the text."""

    name = models.CharField(
        max_length=40,
        unique=True,
        validators=[RegexValidator(r"\A\w[\w '’.-]*\Z", "Use letters, digits, spaces, full stops and hyphens.")],
        help_text="It labels scores, so it is public even in a private task set.",
    )
    text = models.TextField(
        max_length=10_000, help_text="What the simulated user is told about itself: “You are in a hurry, and…”"
    )

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name
