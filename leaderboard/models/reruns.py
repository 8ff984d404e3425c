"""Reruns, which are facts, and their outcomes, which are derived from them by `services.jobs.marks`."""

from collections.abc import Iterable

from django.conf import settings
from django.db import models
from django.db.models import Q

from leaderboard.models.claims import Claim
from leaderboard.models.jobs import Job
from leaderboard.models.revisions import Revised
from leaderboard.models.runs import RerunVerdict, Run


class Rerun(models.Model):
    """This site's own try at a run or a claim, or a hosted run that backs a claim.

    It outlives that entry, so that deleting one hides no result.
    """

    job = models.OneToOneField(Job, models.CASCADE, related_name="rerun")
    original = models.ForeignKey(Run, models.SET_NULL, null=True, blank=True, related_name="reruns")
    claim = models.ForeignKey(Claim, models.SET_NULL, null=True, blank=True, related_name="reruns")
    #: The entry's owner, its `RerunTarget.stated` and a sample of its transcripts' hashes, from when it was rerun.
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True, related_name="+")
    tested = models.JSONField(default=dict)
    traces = models.JSONField(default=list)
    #: A sample of the hashes of what a run's trials did, which no rewording changes.
    conduct = models.JSONField(default=list)
    #: The claims whose own transcripts the run was, when it was withdrawn.
    backed = models.ManyToManyField(Claim, blank=True, related_name="+")
    #: The models that staff declared its endpoints to serve, by setting, and their public reason.
    declared = models.JSONField(default=dict)
    declaration = models.TextField(blank=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"{'Witnessed run for' if self.is_witnessed else 'Rerun of'} {self.entry or 'a deleted entry'}"

    @property
    def is_witnessed(self) -> bool:
        return self.job.kind == Job.Kind.HOST

    @property
    def entry(self) -> Run | Claim | None:
        return self.original or self.claim


class RerunOutcome(Revised):
    """What a rerun, with the earlier ones that it extends, says of one entry. `harness.scoring.reruns` has the rule."""

    rerun = models.ForeignKey(Rerun, models.CASCADE, related_name="outcomes")
    run = models.ForeignKey(Run, models.CASCADE, null=True, related_name="outcomes")
    claim = models.ForeignKey(Claim, models.CASCADE, null=True, related_name="outcomes")
    #: The rerun was of an entry that this one repeats or replaces.
    is_inherited = models.BooleanField(default=False)
    #: Each is a `queries.jobs.likeness.RerunDifference`, as a dict.
    differences = models.JSONField(default=list)
    #: Why it can decide nothing, if it cannot.
    obstacle = models.TextField(blank=True)
    #: False for a spot check.
    is_whole = models.BooleanField(default=False)

    #: The rest are empty until the job is done.
    verdict = models.CharField(max_length=20, choices=RerunVerdict, blank=True)
    #: How many reruns it pools, and whether a later one has taken it in.
    pooled = models.PositiveIntegerField(default=1)
    is_superseded = models.BooleanField(default=False)
    #: Scores are pass^1, from 0 to 1.
    original_score = models.FloatField(null=True)
    score = models.FloatField(null=True)
    gap_low = models.FloatField(null=True)
    gap_high = models.FloatField(null=True)
    confidence = models.FloatField(null=True)
    #: The `harness.scoring.reruns.Extension` of one that is inconclusive.
    more_trials = models.PositiveIntegerField(null=True)
    more_chance = models.FloatField(null=True)

    class Meta:
        ordering = ["-rerun_id"]
        constraints = [
            models.CheckConstraint(
                condition=Q(run__isnull=True, claim__isnull=False) | Q(run__isnull=False, claim__isnull=True),
                name="outcome_for_a_run_or_a_claim",
            )
        ]

    def __str__(self) -> str:
        return f"Outcome of rerun {self.rerun_id}"

    @property
    def gap(self) -> float | None:
        """Rerun minus original."""
        return None if self.score is None or self.original_score is None else self.score - self.original_score

    @property
    def decides(self) -> bool:
        return self.verdict in (RerunVerdict.REPRODUCED, RerunVerdict.NOT_REPRODUCED) and not self.is_superseded

    @property
    def is_open(self) -> bool:
        """Whether it is inconclusive only for want of trials."""
        return self.verdict == RerunVerdict.INCONCLUSIVE and not self.obstacle and not self.is_superseded

    @property
    def outlook(self) -> str:
        """What keeps it from a verdict, and what would bring one."""
        if not self.is_open:
            return self.obstacle and f"{self.obstacle} So it decides nothing."
        if self.more_trials is None or self.more_chance is None:
            return "The entry is too small for any number of further trials to be likely to decide it."
        more = f"{self.more_trials} more trial{'s' if self.more_trials > 1 else ''} of every task"
        if self.more_chance >= 0.5:
            return f"{more} would probably decide it."
        chance = f"about {round(self.more_chance, 1):.0%}"
        return f"The entry is too small for any number to be likely to decide it. With {more}, the chance is {chance}."

    @property
    def remarks(self) -> list[str]:
        """What else a reader must know to weigh it."""
        rerun, found = self.rerun, []
        noun = "witnessed run" if rerun.is_witnessed else "rerun"
        if self.is_inherited:
            found.append("It tested an earlier form of this entry, which was since renamed, withdrawn or sent again.")
        if self.pooled > 1:
            found.append(f"These figures pool {self.pooled} {noun}s.")
        if self.is_superseded:
            found.append(f"A later {noun} extends it, and gives the verdict.")
        if rerun.declaration:
            staff, day = rerun.job.started_by or "a former member", f"{rerun.job.created:%Y-%m-%d}"
            served = " and ".join(dict.fromkeys(rerun.declared.values()))
            found.append(f"Staff ({staff}, {day}) declared that its endpoints serve {served}: “{rerun.declaration}”")
        return found


def verdict_of(outcomes: Iterable[RerunOutcome]) -> str:
    """An entry's verdict from its outcomes, newest first: the latest that decides. Empty until a rerun is done."""
    finished = [each for each in outcomes if each.verdict]
    return next((each.verdict for each in finished if each.decides), RerunVerdict.INCONCLUSIVE if finished else "")
