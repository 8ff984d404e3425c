"""Runs that this site plays or judges itself. The database is the record, and each trial is one Celery task."""
