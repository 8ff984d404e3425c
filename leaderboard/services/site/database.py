"""Creates the database, and brings it and its runs up to date, for whichever command needs it first."""

import fcntl

from django.apps import apps
from django.conf import settings
from django.core.management import call_command
from django.core.management.sql import emit_post_migrate_signal
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from leaderboard.services.jobs import marks
from leaderboard.services.runs.indexing import index_stored_trials
from leaderboard.services.runs.upgrading import audit_outdated_runs
from leaderboard.services.site.home import prepare_home


def prepare_database() -> None:
    prepare_home()
    with (settings.TAUBOARD_HOME / ".migrating").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        executor = MigrationExecutor(connection)
        # On a server, Django's own migrations give three ids a wider type than its models do.
        if connection.vendor == "sqlite" and not connection.introspection.table_names():
            create_tables(executor)
        elif executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
        index_stored_trials()
        audit_outdated_runs()
        marks.upgrade()


def create_tables(executor: MigrationExecutor) -> None:
    """Gives an empty database its tables as the models have them now. Replaying their history takes seconds.

    So a migration may change rows, but must not be the only source of a row, an index or a trigger.
    """
    database, recorder = executor.connection, executor.recorder
    with database.schema_editor() as editor:
        editor.create_model(recorder.Migration)
        for model in apps.get_models():
            if model._meta.can_migrate(database):
                editor.create_model(model)
        applied = (recorder.Migration(app=app, name=name) for app, name in executor.loader.disk_migrations)
        recorder.migration_qs.bulk_create(applied)
    # It adds the content types and permissions.
    emit_post_migrate_signal(0, False, database.alias)
