"""Backs up and restores a SQLite site while it runs. A backup is a zip of the database, the key and waiting uploads."""

import os
import shutil
import sqlite3
import tempfile
import zipfile
import zlib
from contextlib import ExitStack, closing
from pathlib import Path
from typing import NamedTuple

from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage
from django.db import connection, transaction
from django.db.migrations.loader import MigrationLoader
from django.utils import timezone

from leaderboard.models import Upload
from leaderboard.services.site.database import prepare_database

DATABASE, KEY, UPLOADS = "tauboard.sqlite3", "secret_key", "uploads/"


class BackupError(Exception):
    """The message says what to do."""


class Restored(NamedTuple):
    #: A backup of what the site held before.
    replaced: Path
    has_new_key: bool


def back_up(target: Path) -> None:
    _require_sqlite()
    with ExitStack() as stack:
        # Beside the target, so that it appears whole or not at all.
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=target.parent)))
        live = stack.enter_context(closing(_connect_live()))
        # While this holds the write lock no upload can finish, so each waiting one in the snapshot still has its file.
        with transaction.atomic():
            live.execute("BEGIN")
            live.execute("SELECT COUNT(*) FROM sqlite_master")
            names = Upload.objects.filter(state=Upload.State.WAITING).values_list("file", flat=True)
            files = {
                name: stack.enter_context(default_storage.open(name)) for name in filter(default_storage.exists, names)
            }
        with closing(sqlite3.connect(folder / DATABASE)) as snapshot:
            live.backup(snapshot)
        live.rollback()
        draft = folder / "backup.zip"
        draft.touch(mode=0o600)
        with zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            archive.write(folder / DATABASE, DATABASE)
            if _key_path().exists():
                archive.write(_key_path(), KEY)
            for name, file in files.items():
                with archive.open(UPLOADS + name, "w", force_zip64=True) as member:
                    shutil.copyfileobj(file, member)
        draft.replace(target)


def restore(source: Path) -> Restored:
    """Nothing is touched until the backup has been read and checked, and what it replaces has been saved."""
    _require_sqlite()
    with tempfile.TemporaryDirectory(dir=settings.TAUBOARD_HOME) as name:
        folder = Path(name)
        _unpack(source, folder)
        with closing(sqlite3.connect(folder / DATABASE)) as snapshot:
            _check(snapshot, source)
            replaced = settings.TAUBOARD_HOME / f"before-restore-{timezone.now():%Y%m%d-%H%M%S-%f}.zip"
            back_up(replaced)
            for path in (folder / UPLOADS).glob("*"):
                if not default_storage.exists(path.name):
                    with path.open("rb") as file:
                        default_storage.save(path.name, File(file))
            # Through SQLite and not over the file, so that running processes see the change as one transaction.
            with closing(_connect_live()) as live:
                snapshot.backup(live)
        key = folder / KEY
        has_new_key = key.exists() and _key_path().exists() and key.read_bytes() != _key_path().read_bytes()
        if has_new_key:
            key.chmod(0o600)
            key.replace(_key_path())
    prepare_database()
    return Restored(replaced, has_new_key)


def _unpack(source: Path, folder: Path) -> None:
    try:
        with zipfile.ZipFile(source) as archive:
            uploads = [name for name in archive.namelist() if name.startswith(UPLOADS) or name == KEY]
            archive.extractall(folder, [DATABASE, *uploads])
    except (zipfile.BadZipFile, zlib.error, KeyError, EOFError) as error:
        raise BackupError(f"{source} is not a whole Tauboard backup ({error}). Nothing was changed.") from error


def _check(snapshot: sqlite3.Connection, source: Path) -> None:
    try:
        [verdict] = snapshot.execute("PRAGMA quick_check(1)").fetchone()
        applied = set(snapshot.execute("SELECT app, name FROM django_migrations WHERE app = 'leaderboard'"))
    except sqlite3.DatabaseError as error:
        verdict, applied = str(error), set()
    if verdict != "ok" or not applied:
        raise BackupError(f"The database in {source} is damaged, or not Tauboard's ({verdict}). Nothing was changed.")
    if applied - MigrationLoader(None).disk_migrations.keys():
        raise BackupError(f"{source} was made by a newer Tauboard. Upgrade, and then restore it.")


def _require_sqlite() -> None:
    if connection.vendor != "sqlite":
        raise BackupError("This is for SQLite sites. On PostgreSQL use pg_dump and pg_restore: see docs/deploying.md.")


def _connect_live() -> sqlite3.Connection:
    return sqlite3.connect(os.fspath(connection.settings_dict["NAME"]), timeout=30, isolation_level=None)


def _key_path() -> Path:
    return settings.TAUBOARD_HOME / KEY
