"""Backs up a SQLite site while it runs. A backup is a zip of the database, the key and waiting uploads."""

import os
import shutil
import sqlite3
import zipfile
from contextlib import ExitStack, closing
from pathlib import Path

from django.conf import settings
from django.core.files.storage import default_storage
from django.db import connection, transaction

from leaderboard.models import Upload
from leaderboard.services.site.home import SiteError, database_file, is_damage, require_site
from leaderboard.services.site.scratch import scratch_folder

DATABASE, KEY, UPLOADS = "tauboard.sqlite3", "secret_key", "uploads/"


def back_up(target: Path) -> None:
    """Writes a backup, which takes the place of `target` only once it is whole and its database has been checked."""
    require_sqlite()
    require_site()
    target = target.resolve()
    if target in (database_file().resolve(), key_path()) or (target.exists() and not target.is_file()):
        raise SiteError(f"A backup cannot take the place of {target}. Name a zip to write.")
    with ExitStack() as stack:
        # Beside the target, since the home's disk may be the one that is full.
        folder = stack.enter_context(scratch_folder(target.parent))
        live = stack.enter_context(closing(connect_live()))
        # While this holds the write lock no upload can finish, so each waiting one in the snapshot still has its file.
        with transaction.atomic():
            live.execute("BEGIN")
            live.execute("SELECT COUNT(*) FROM sqlite_master")
            held = Upload.objects.exclude(file="").only("state", "reason", "file")
            names = [str(each.file) for each in held if each.state == Upload.State.WAITING or each.lacks]
            files = {
                name: stack.enter_context(default_storage.open(name)) for name in filter(default_storage.exists, names)
            }
        with closing(sqlite3.connect(folder / DATABASE)) as snapshot:
            live.backup(snapshot)
        live.rollback()
        if fault := fault_of(folder / DATABASE):
            raise SiteError(f"{database_file()} is damaged ({fault}), so {target} was not written.")
        draft = folder / "backup.zip"
        draft.touch(mode=0o600)
        with draft.open("wb") as stream:
            with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
                archive.write(folder / DATABASE, DATABASE)
                if key_path().exists():
                    archive.write(key_path(), KEY)
                for name, file in files.items():
                    with archive.open(UPLOADS + name, "w", force_zip64=True) as member:
                        shutil.copyfileobj(file, member)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(target)


def fault_of(database: Path) -> str | None:
    """What keeps a file from being a site's whole database. Neither it nor its log is changed."""
    if not database.is_file() or not database.stat().st_size:
        return "it is missing or empty"
    try:
        with closing(sqlite3.connect(f"{database.resolve().as_uri()}?mode=ro", uri=True, timeout=30)) as reader:
            [verdict] = reader.execute("PRAGMA quick_check(1)").fetchone()
            is_ours = reader.execute("SELECT 1 FROM sqlite_master WHERE name = 'leaderboard_run'").fetchone()
    except UnicodeDecodeError:
        return "its schema is not text"
    except sqlite3.DatabaseError as error:
        # A spoilt header can give the general error. Any other, such as a lock or a full disk, is no fault of the file.
        if not is_damage(error) and error.sqlite_errorcode != sqlite3.SQLITE_ERROR:
            raise
        return str(error)
    if verdict != "ok":
        return " ".join(verdict.split())
    return None if is_ours else "it has none of Tauboard's tables"


def require_sqlite() -> None:
    if connection.vendor != "sqlite":
        raise SiteError("This is for SQLite sites. On PostgreSQL use pg_dump and pg_restore: see docs/deploying.md.")


def connect_live() -> sqlite3.Connection:
    return sqlite3.connect(database_file(), timeout=30, isolation_level=None)


def key_path() -> Path:
    return Path(settings.TAUBOARD_HOME, KEY)
