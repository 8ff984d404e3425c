"""Takes in a submission and its files, within its owner's limits."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.core.files import File
from django.db import transaction
from django.db.models import Q, Sum

from harness.claims import official
from harness.results.formats.containers import SUBMISSION
from harness.results.limits import UnreadableError, check_count
from leaderboard.models import Submission, Upload
from leaderboard.services.runs.rows import storable
from leaderboard.services.site import rates
from leaderboard.services.submissions import labels, review, spool, uploads

MB = 1024**2
#: What the sender says, as against what the site records.
STATED = ["model_name", "organisation", "user_model", "custom", "links", "notes", "claimed", "drops_zeros"]


def save(submission: Submission, files: Sequence["File[Any]"], *, domain: str = "", edition: str = "") -> None:
    """Stores a new or edited submission, and queues its new files. All of that happens, or none of it."""
    files, names = _without_official(submission, files)
    if not files and not submission.pk:
        raise ValidationError({"file": "Send at least one results file."})
    with spool.spooled(files) as stored_names, transaction.atomic():
        if submission.pk:
            review.require_editable(Submission(pk=submission.pk))
        if files:
            _charge(submission.owner, files)
        submission.save(update_fields=[*STATED, "changed"] if submission.pk else None)
        labels.apply_in_private(submission)
        given = {field: value for field, value in {"domain": domain, "edition": edition}.items() if value}
        if not _read_again(submission, given) and not files:
            _refuse_without_effect(submission, given)
        for file, stored_name in zip(files, stored_names, strict=True):
            upload = submission.uploads.create(
                name=storable(file.name or "upload")[-255:],
                file=stored_name,
                size=file.size,
                is_large=file.size > uploads.LARGE_BYTES,
                domain=domain,
                edition=edition,
                names={"": names} if names else {},
            )
            transaction.on_commit(partial(uploads.announce, upload))


def read_official(file: "File[Any]") -> official.OfficialSubmission:
    """Reads an uploaded submission.json. Raises `UnreadableError`."""
    check_count(file.size, official.MAX_BYTES, "bytes")
    content = file.read()
    file.seek(0)
    return official.read(content)


def stored_bytes(owner: User) -> int:
    counts = Q(state__in=[Upload.State.WAITING, Upload.State.DONE]) | ~Q(file="")
    kept = Upload.objects.filter(counts, submission__owner=owner)
    return kept.aggregate(total=Sum("size"))["total"] or 0


def _without_official(submission: Submission, files: Sequence["File[Any]"]) -> tuple[list["File[Any]"], dict[str, str]]:
    """An official submission.json is no results file: it fills the empty fields, and is not kept.

    Its names are given back, for the files that came with it. Sent alone, it speaks for the whole submission.
    """
    others = []
    names: dict[str, str] = {}
    for file in files:
        try:
            stated = read_official(file)
            names = labels.fill_from_official(submission, stated)
            submission.custom |= stated.is_custom
        except UnreadableError as error:
            if file.name == SUBMISSION:
                raise ValidationError({"file": f"{SUBMISSION}: {error}"}) from error
            others.append(file)
    for field, name in names.items():
        if not others and not submission.stated(field):
            setattr(submission, field, name)
        # The page copies a dropped file's names into the form.
        elif not submission.pk and getattr(submission, field) in ("", name):
            setattr(submission, field, name)
            submission.filled[field] = name
    return others, names


def _read_again(submission: Submission, given: dict[str, str]) -> bool:
    """Queues the files that were kept for want of one of these fields, and says whether there are any."""
    ended = submission.uploads.exclude(state=Upload.State.WAITING)
    kept = [each for each in ended if given.keys() & each.lacks and spool.holds(each)]
    for upload in kept:
        Upload.objects.filter(pk=upload.pk).update(state=Upload.State.WAITING, attempts=0, **given)
        transaction.on_commit(partial(uploads.announce, upload))
    return bool(kept)


def _refuse_without_effect(submission: Submission, given: dict[str, str]) -> None:
    for field, value in given.items():
        if any(field in upload.lacks for upload in submission.uploads.exclude(state=Upload.State.WAITING)):
            raise ValidationError({field: f"The file that lacks its {field} is not kept. Add it again, with this."})
        if not any(rows.filter(**{field: value}).exists() for rows in (submission.runs, submission.uploads)):
            raise ValidationError(
                {field: f"A run keeps the {field} that it was read with. Add its file again, with this."}
            )


def _charge(owner: User, files: Sequence["File[Any]"]) -> None:
    # The lock makes one account's parallel requests take turns.
    User.objects.select_for_update(no_key=True).get(pk=owner.pk)
    quota, used = settings.TAUBOARD_QUOTA_MB, stored_bytes(owner)
    if quota and used + sum(file.size for file in files) > quota * MB:
        raise rates.OverLimitError(
            f"This would pass your quota of {quota:,} MB, of which {used / MB:,.1f} MB is used. "
            "Remove a file or a private submission, or ask the operator for more."
        )
    rates.spend("files", owner.pk, limit=settings.TAUBOARD_UPLOADS_PER_HOUR, seconds=rates.HOUR, amount=len(files))
