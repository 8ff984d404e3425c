"""What the settings need from the disk."""

import hashlib
import os
import secrets
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path


def pages_folder() -> Path:
    """Holds templates/ and static/: the top of a checkout, or this package where the wheel has put them inside it."""
    package = Path(__file__).parent
    return package if (package / "templates").is_dir() else package.parent


def secret_key(home: Path) -> str:
    """Made on first use. A link is atomic, so processes that start together end up with the same key."""
    path = home / "secret_key"
    if not path.exists():
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        draft = home / f".secret_key.{os.getpid()}"
        draft.touch(mode=0o600)
        draft.write_text(secrets.token_urlsafe(50))
        with suppress(FileExistsError):
            path.hardlink_to(draft)
        draft.unlink()
    return path.read_text().strip()


def static_version() -> str:
    digest = hashlib.sha256(" ".join(map(version, ("django", "plotly", "drf-spectacular-sidecar"))).encode())
    for path in sorted((pages_folder() / "static").rglob("*.*")):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:10]
