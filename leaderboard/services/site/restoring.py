"""Puts a backup in the place of a SQLite site, whether that is running, damaged or gone."""

import sqlite3
import zipfile
import zlib
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.utils import timezone

from leaderboard.services.site import backups
from leaderboard.services.site.backups import DATABASE, KEY, UPLOADS
from leaderboard.services.site.database import prepare_database
from leaderboard.services.site.home import SiteError, database_file, prepare_home
from leaderboard.services.site.scratch import scratch_folder

PAUSED_BECAUSE = "It was restored from a backup. Resuming pays again for any calls made since the backup."


class Restored(NamedTuple):
    #: A backup of the site that was there, or a folder with what was left of its database.
    replaced: Path | None
    #: The waiting uploads that this backup lacks, since they could not be scrubbed.
    left_out: list[str]
    needs_restart: bool
    paused_run_ids: list[int]


def restore(source: Path) -> Restored:
    """Restores a backup. Nothing is touched until it has been read and checked, and what it replaces is saved."""
    backups.require_sqlite()
    prepare_home()
    with scratch_folder() as folder:
        _unpack(source, folder)
        if fault := backups.fault_of(folder / DATABASE):
            raise SiteError(f"The database in {source} cannot be used ({fault}). Nothing was changed.")
        with closing(sqlite3.connect(folder / DATABASE)) as snapshot:
            _require_known_format(snapshot, source)
            paused = _pause_jobs(snapshot)
            is_whole = not backups.fault_of(database_file())
            replaced, left_out = _keep_whole_site() if is_whole else (_move_remains_aside(), [])
            _restore_uploads(folder / UPLOADS)
            # Through SQLite and not over the file, so that running processes see the change as one transaction.
            with closing(backups.connect_live()) as live:
                snapshot.backup(live)
        changed_key = _restore_key(folder / KEY)
    prepare_database()
    return Restored(replaced, left_out, changed_key or not is_whole, paused)


def _unpack(source: Path, folder: Path) -> None:
    try:
        with zipfile.ZipFile(source) as archive:
            uploads = [name for name in archive.namelist() if name.startswith(UPLOADS) or name == KEY]
            archive.extractall(folder, [DATABASE, *uploads])
    except (zipfile.BadZipFile, zlib.error, KeyError, EOFError) as error:
        raise SiteError(f"{source} is not a whole Tauboard backup ({error}). Nothing was changed.") from error


def _require_known_format(snapshot: sqlite3.Connection, source: Path) -> None:
    applied = set(snapshot.execute("SELECT app, name FROM django_migrations WHERE app = 'leaderboard'"))
    if applied - MigrationLoader(None).disk_migrations.keys():
        raise SiteError(f"{source} was made by a newer Tauboard. Upgrade, and then restore it.")


def _pause_jobs(snapshot: sqlite3.Connection) -> list[int]:
    """Pauses running jobs before any worker can see them. It is SQL, since the tables may be an earlier release's."""
    with snapshot:
        running = snapshot.execute("SELECT run_id FROM leaderboard_job WHERE state = 'running' ORDER BY 1").fetchall()
        snapshot.execute(
            "UPDATE leaderboard_job SET state = 'paused', reason = ? WHERE state = 'running'", [PAUSED_BECAUSE]
        )
        # A live worker that kept its lease would save its next reply after a gap.
        snapshot.execute(
            "UPDATE leaderboard_play SET state = 'waiting', lease = '', lease_until = announced WHERE state = 'active'"
        )
    return [run_id for (run_id,) in running]


def _keep_whole_site() -> tuple[Path, list[str]]:
    kept = _place_for_replaced().with_suffix(".zip")
    return kept, backups.back_up(kept)


def _move_remains_aside() -> Path | None:
    """Moves a damaged database away with its logs, which SQLite would otherwise play over the restored one."""
    connection.close()
    paths = (Path(f"{database_file()}{ending}") for ending in ("-wal", "-shm", "-journal", ""))
    if not (remains := list(filter(Path.exists, paths))):
        return None
    folder = _place_for_replaced(database_file().parent)
    folder.mkdir(mode=0o700)
    for path in remains:
        path.rename(folder / path.name)
    return folder


def _place_for_replaced(parent: Path | None = None) -> Path:
    return Path(parent or settings.TAUBOARD_HOME, f"before-restore-{timezone.now():%Y%m%d-%H%M%S-%f}")


def _restore_uploads(folder: Path) -> None:
    for path in folder.glob("*"):
        if not default_storage.exists(path.name):
            with path.open("rb") as file:
                default_storage.save(path.name, File(file))


def _restore_key(key: Path) -> bool:
    """Puts the backup's key in place, and says whether that changed anything."""
    current = backups.key_path()
    if not key.exists() or (current.exists() and current.read_bytes() == key.read_bytes()):
        return False
    key.chmod(0o600)
    key.replace(current)
    return True
