from django.db import models

from leaderboard.models.claims import Claim
from leaderboard.models.runs import Run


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
