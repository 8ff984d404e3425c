"""Celery tasks. Only a worker loads this package; everything else sends messages by name."""

import warnings

from celery.exceptions import SecurityWarning

from leaderboard.queues import app, prepare_broker
from leaderboard.tasks import baselines, housekeeping, jobs, official, uploads

# Each worker would repeat that it runs as root, which is the operator's choice. Messages are JSON, and never pickles.
warnings.filterwarnings("ignore", category=SecurityWarning)
prepare_broker()

__all__ = ["app", "baselines", "housekeeping", "jobs", "official", "uploads"]
