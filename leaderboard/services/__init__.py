"""Everything that writes. Views, the API, the admin, commands and Celery tasks call these."""
