"""What `celery -A tauboard.celery` loads."""

import gc
import os

import django

from leaderboard.services.site.supervisor import end_with_parent

end_with_parent()
# As in the command: the collector would walk the modules and the parsed data over and over.
gc.set_threshold(50_000)
os.environ.setdefault("DJANGO_SETTINGS_MODULE", "tauboard.settings")
# Django's checks load every view, which a worker has no use for.
os.environ.setdefault("CELERY_SKIP_CHECKS", "1")
django.setup()

from leaderboard.tasks import app  # noqa: E402

__all__ = ["app"]
