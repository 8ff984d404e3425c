"""Celery tasks. Only a worker loads this package; everything else sends messages by name."""

from leaderboard.queues import app, prepare_broker
from leaderboard.tasks import housekeeping, uploads

prepare_broker()

__all__ = ["app", "housekeeping", "uploads"]
