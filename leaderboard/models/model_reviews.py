from django.db import models

from harness.explain.reviews import ModelReview
from harness.results.formats.stored import unpack
from leaderboard.models.trials import Trial


class TrialReview(models.Model):
    """A review that this site asked a model for. It is apart from the transcript, so it can change no score."""

    trial = models.ForeignKey(Trial, models.CASCADE, related_name="reviews", db_index=False)
    #: The reviewer's LiteLLM name.
    model = models.CharField(max_length=200)
    #: The trial's at the time. Once it has another, the model is asked again.
    reward = models.FloatField(null=True)
    packed = models.BinaryField()

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["trial", "model"], name="one_review_per_model")]

    def __str__(self) -> str:
        return f"Review of trial {self.trial_id} by {self.model}"

    @property
    def review(self) -> ModelReview:
        return unpack(self.packed, ModelReview)
