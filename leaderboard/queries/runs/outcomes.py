"""Picks the trials that passed or failed. Workers need this, and none of the pages' columns."""

from django.db.models import Q, QuerySet
from django.db.models.functions import Coalesce

from leaderboard.models import Trial

#: A run that cannot be replayed has only the rewards that it claims.
REWARD = Coalesce("reward", "claimed_reward", 0.0)
PASSED = Q(known_reward__range=(1 - 1e-6, 1 + 1e-6))


def with_outcome(trials: QuerySet[Trial], *, passed: bool) -> QuerySet[Trial]:
    return trials.alias(known_reward=REWARD).filter(PASSED if passed else ~PASSED)
