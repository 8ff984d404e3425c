"""Settings, root URLs, the Celery app and the console script."""
