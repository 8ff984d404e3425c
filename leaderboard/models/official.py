from typing import NamedTuple

from django.db import models

from leaderboard.models.claims import Claim
from leaderboard.models.runs import Run
from leaderboard.models.work import Leased


class OfficialRun(models.Model):
    """A run that came from the official leaderboard, so that its file is not downloaded again."""

    #: Where its file lies, below the manifest.
    path = models.TextField()
    #: The file's size and version when it was fetched.
    stamp = models.CharField(max_length=200, blank=True)
    run = models.ForeignKey(Run, models.CASCADE, related_name="official_sources")
    #: The claim that it was attached to. That is done once, so that staff can take it off.
    claim = models.ForeignKey(Claim, models.SET_NULL, null=True, related_name="+")

    def __str__(self) -> str:
        return self.path


class ModalitySize(NamedTuple):
    modality: str
    entries: int
    claims: int
    #: Those that the site lacks, their size, and how many of them have no known size.
    runs: int
    bytes: int
    unsized: int


class OfficialImport(Leased):
    """The latest import of the official leaderboard that staff started on the site."""

    class State(models.TextChoices):
        SIZING = "sizing"
        SIZED = "sized"
        IMPORTING = "importing"
        DONE = "done"
        STOPPED = "stopped"
        FAILED = "failed"

    BUSY = (State.SIZING, State.IMPORTING)

    state = models.CharField(max_length=20, choices=State, default=State.SIZING)
    #: In order, each with its `name`, whether it is `voice`, and its part of a `ModalitySize`.
    entries = models.JSONField(default=list)
    entries_done = models.PositiveIntegerField(default=0)
    runs_stored = models.PositiveIntegerField(default=0)
    #: What its worker is doing, and how much of that is done.
    activity = models.TextField(blank=True)
    activity_share = models.FloatField(null=True)
    problems = models.JSONField(default=list)

    def __str__(self) -> str:
        return f"Import of the official leaderboard, {self.state}"

    @property
    def is_busy(self) -> bool:
        return self.state in self.BUSY

    @property
    def sizes(self) -> list[ModalitySize]:
        found = []
        for modality, is_voice in (("text", False), ("voice", True)):
            if entries := [each for each in self.entries if each["voice"] == is_voice]:
                totals = (sum(each[name] for each in entries) for name in ModalitySize._fields[2:])
                found.append(ModalitySize(modality, len(entries), *totals))
        return found
