"""Creates the database, and brings it and its runs up to date, for whichever command needs it first."""

import fcntl

from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from leaderboard.services.jobs import marks
from leaderboard.services.runs.upgrading import audit_outdated_runs
from leaderboard.services.site.home import prepare_home


def prepare_database() -> None:
    prepare_home()
    with (settings.TAUBOARD_HOME / ".migrating").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
        audit_outdated_runs()
        marks.upgrade()
