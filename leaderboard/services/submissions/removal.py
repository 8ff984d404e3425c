"""Deletes a private submission, or takes one file or run out of it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial

from django.db import transaction

from leaderboard.models import Run, Submission, Upload
from leaderboard.queries.missing import NotFoundError
from leaderboard.services.submissions import labels, review, spool


def delete(submission: Submission) -> None:
    with _dropping_runs(submission):
        _discard_files(submission.uploads.all())
        submission.delete()


def remove_file(submission: Submission, upload_id: int) -> None:
    with _dropping_runs(submission):
        if not (upload := submission.uploads.filter(pk=upload_id)):
            raise NotFoundError("The submission has no such file.")
        _discard_files(upload)
        upload.delete()


def remove_run(submission: Submission, run_id: int) -> None:
    """A file that gave no other run goes with it."""
    with _dropping_runs(submission):
        if not (holders := list(submission.uploads.filter(runs=run_id))):
            raise NotFoundError("The submission has no such run.")
        # A file that was read again would bring the run back.
        _discard_files(holders)
        for upload in holders:
            upload.runs.remove(run_id)
            if not upload.runs.exists():
                upload.delete()


@contextmanager
def _dropping_runs(submission: Submission) -> Iterator[None]:
    """Deletes the runs that the block takes out, but for those that are public or that another submission holds."""
    with transaction.atomic():
        review.require_editable(submission)
        if submission.state == Upload.State.WAITING:
            raise review.WrongStateError("Its files are still being verified.")
        run_ids = list(submission.runs.values_list("pk", flat=True))
        yield
        Run.objects.filter(pk__in=run_ids, is_public=False, uploads=None).delete()
        if submission.pk:
            submission.save(update_fields=["changed"])
            labels.apply_in_private(submission)
        labels.relabel_private(run_ids)


def _discard_files(uploads: Iterable[Upload]) -> None:
    for upload in uploads:
        if upload.file:
            transaction.on_commit(partial(spool.discard, upload))
