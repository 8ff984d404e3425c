"""Where uploaded files wait for a worker. No file stays longer than its upload needs it."""

import errno
import re
import shutil
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import Any

from django.core.files import File
from django.core.files.storage import default_storage
from django.utils import timezone

from leaderboard.models import Upload
from leaderboard.services.site.scratch import delete_abandoned, scratch_folder

#: A younger file may belong to a request that has yet to commit.
ORPHAN_AGE = timedelta(hours=1)


@contextmanager
def spooled(files: Sequence["File[Any]"]) -> Iterator[list[str]]:
    """Stores files and gives their names. If that or the block fails, none of them stays, whole or in part."""
    names = [uuid.uuid4().hex for _ in files]
    try:
        for name, file in zip(names, files, strict=True):
            default_storage.save(name, file)
        yield names
    except BaseException:
        for name in names:
            default_storage.delete(name)
        raise


@contextmanager
def local_copy(upload: Upload) -> Iterator[Path]:
    """Gives a temporary copy of an upload's file, whose store may be on another machine."""
    with scratch_folder() as folder:
        copy = folder / "upload"
        with upload.file.open("rb") as source, copy.open("wb") as target:
            shutil.copyfileobj(source, target)
        yield copy


def holds(upload: Upload) -> bool:
    """A database that was restored without its store names files that are gone."""
    return bool(upload.file) and default_storage.exists(str(upload.file))


def discard(upload: Upload) -> None:
    """Deletes the file that this object names. The row may by now name its scrubbed copy, which stays."""
    name = upload.file.name
    upload.file.delete(save=False)
    Upload.objects.filter(pk=upload.pk, file=name).update(file="")


def delete_orphans() -> None:
    """Deletes what killed processes left: working copies, and files that were stored but never recorded."""
    delete_abandoned()
    with suppress(FileNotFoundError):
        stored = {name for name in default_storage.listdir("")[1] if re.fullmatch("[0-9a-f]{32}", name)}
        for name in stored - set(Upload.objects.exclude(file="").values_list("file", flat=True)):
            if default_storage.get_modified_time(name) < timezone.now() - ORPHAN_AGE:
                default_storage.delete(name)


def is_out_of_space(error: BaseException | None) -> bool:
    """Whether a full disk is behind an error, in a file, SQLite or PostgreSQL."""
    return error is not None and (
        getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        or getattr(error, "sqlite_errorname", None) == "SQLITE_FULL"
        or getattr(error, "sqlstate", None) == "53100"
        or is_out_of_space(error.__cause__)
    )
