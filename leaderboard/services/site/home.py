"""The site's home folder, and whether it holds a site."""

import os
from pathlib import Path

from django.conf import settings
from django.db import connection


class SiteError(Exception):
    """The site cannot be operated as asked. The message says what to do."""


def prepare_home() -> None:
    home: Path = settings.TAUBOARD_HOME
    advice = "Set TAUBOARD_HOME to a folder that this account can write to."
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise SiteError(f"Cannot create {home} ({error.strerror}). {advice}") from error
    if not os.access(home, os.W_OK | os.X_OK):
        raise SiteError(f"{home} is read-only. {advice}")


def holds_site() -> bool:
    """Whether the database has Tauboard's tables. Asking creates nothing."""
    if connection.vendor == "sqlite" and not (database_file().is_file() and database_file().stat().st_size):
        return False
    prepare_home()
    return "leaderboard_run" in connection.introspection.table_names()


def require_site() -> None:
    if not holds_site():
        setting = "DATABASE_URL" if os.environ.get("DATABASE_URL") else "TAUBOARD_HOME"
        raise SiteError(f"There is no site in {whereabouts()}. Check {setting}. Nothing was changed.")


def database_file() -> Path:
    return Path(connection.settings_dict["NAME"])


def whereabouts() -> str:
    if connection.vendor == "sqlite":
        return str(database_file().parent)
    return f"the database {connection.settings_dict['NAME']}"


def is_damage(error: BaseException | None) -> bool:
    """Whether a damaged SQLite file is behind an error, and not a full disk, a lock or a permission."""
    name: str = getattr(error, "sqlite_errorname", "")
    return error is not None and (name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")) or is_damage(error.__cause__))
