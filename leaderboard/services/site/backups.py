"""Backs up a SQLite site while it runs. A backup is a zip of the database, the key and waiting uploads, scrubbed."""

import json
import logging
import os
import shutil
import sqlite3
import zipfile
from contextlib import ExitStack, closing
from pathlib import Path
from typing import IO

from django.conf import settings
from django.db import connection, transaction

from domains.files import replacing
from leaderboard.models import Upload
from leaderboard.services.site.home import SiteError, database_file, is_damage, require_site
from leaderboard.services.site.scratch import scratch_folder
from leaderboard.services.submissions import scrubbing, spool, uploads
from leaderboard.services.submissions.scrubbing import SentFile

log = logging.getLogger(__name__)
DATABASE, KEY, UPLOADS = "tauboard.sqlite3", "secret_key", "uploads/"
_OF_UPLOAD = ("id", "name", "file", "state", "reason", "domain", "edition")
_SEND_AGAIN = "The site was restored from a backup that could not hold this file. Please send it again."


def back_up(target: Path) -> list[str]:
    """Writes a backup, which takes the place of `target` only once it is whole and its database has been checked.

    It gives the names of any waiting uploads that a fault of the server kept out of it.
    """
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
            files = [(each, stack.enter_context(each.file.open("rb"))) for each in _held_uploads(live)]
        snapshot = stack.enter_context(closing(sqlite3.connect(folder / DATABASE)))
        live.backup(snapshot)
        live.rollback()
        if fault := fault_of(folder / DATABASE):
            raise SiteError(f"{database_file()} is damaged ({fault}), so {target} was not written.")
        stream = stack.enter_context(replacing(target, drafts=folder))
        os.fchmod(stream.fileno(), 0o600)
        with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            left_out = [upload.name for upload, file in files if not _add_upload(archive, snapshot, upload, file)]
            snapshot.close()
            archive.write(folder / DATABASE, DATABASE)
            if key_path().exists():
                archive.write(key_path(), KEY)
    return left_out


def _held_uploads(live: sqlite3.Connection) -> list[Upload]:
    """Those whose files are still needed. It is SQL, since the table may be an earlier release's."""
    rows = live.execute("SELECT * FROM leaderboard_upload WHERE file != ''")
    places = {column[0]: at for at, column in enumerate(rows.description) if column[0] in _OF_UPLOAD}
    held = [Upload(**{name: row[at] for name, at in places.items()}) for row in rows]
    return [each for each in held if (each.state == Upload.State.WAITING or each.lacks) and spool.holds(each)]


def _add_upload(archive: zipfile.ZipFile, snapshot: sqlite3.Connection, upload: Upload, file: IO[bytes]) -> bool:
    """Adds a scrubbed copy, and records in the snapshot what that lacks. False if none could be made."""
    name = f"{UPLOADS}{upload.file}"
    if upload.state != Upload.State.WAITING:
        # It has been read, so its file is such a copy already.
        with archive.open(name, "w", force_zip64=True) as member:
            shutil.copyfileobj(file, member)
        return True
    with ExitStack() as stack:
        try:
            # In the home, since the backup may lie on a share that is to see no key.
            path = stack.enter_context(scratch_folder()) / "upload"
            with path.open("wb") as original:
                shutil.copyfileobj(file, original)
            copy = scrubbing.of_whole(SentFile(path, upload.name, upload.domain, upload.edition))
        except Exception as error:
            log.warning("Upload %s could not be read: %r", upload.pk, error)
            _amend(snapshot, upload, state=Upload.State.FAILED, reason=_SEND_AGAIN, file="")
            return False
        _amend(snapshot, upload, reason=uploads.reason_for(upload, copy.refusals))
        if copy.passed_over:
            _amend(snapshot, upload, passed_over=json.dumps(uploads.as_listed(upload, copy.passed_over)))
        if copy.path:
            archive.write(copy.path, name)
        else:
            _amend(snapshot, upload, state=Upload.State.REFUSED, file="")
    return True


def _amend(snapshot: sqlite3.Connection, upload: Upload, **values: str) -> None:
    with snapshot:
        for column in values.keys() & {row[1] for row in snapshot.execute("PRAGMA table_info(leaderboard_upload)")}:
            snapshot.execute(f"UPDATE leaderboard_upload SET {column} = ? WHERE id = ?", [values[column], upload.pk])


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
