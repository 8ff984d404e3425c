"""Verifies a stored run again, for when the grader has changed or a domain has been installed."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from django.db import transaction

from harness.results.formats.tau2 import with_ticks_read
from harness.results.identity import RunDigest
from harness.results.limits import UnreadableError
from harness.results.trajectory import Results
from leaderboard.models import Run
from leaderboard.queries.runs.transcripts import results_of
from leaderboard.services.jobs import marks
from leaderboard.services.runs import signs
from leaderboard.services.runs.storing import audit_run, save_run


class Move(NamedTuple):
    what: str
    before: object
    after: object


def reverify(run: Run, *, save: bool = True) -> list[Move]:
    """What moved. Raises `UnreadableError`, and then leaves the run as it was."""
    results = results_of(run)
    audited = audit_run(with_ticks_read(results), task_set=run.task_set)
    report = audited.report_for(run)
    if report.status == "unchecked" and any(trial.recording for trial in results.trials):
        # What an installation found stays true after it is gone.
        raise UnreadableError(report.findings[0].message.replace(", so the run's rewards are not checked", " now"))
    moves = [
        Move("status", run.status, report.status),
        Move("edition", run.edition or None, report.edition),
        Move("split", run.split or None, report.split),
        Move("findings", _codes(run.findings.values_list("code", flat=True)), _codes(f.code for f in report.findings)),
    ]
    scores = {str(k): value for k, value in report.pass_k.items()}
    moves += [Move(f"pass^{k}", _rounded(run.pass_k.get(k)), _rounded(scores.get(k))) for k in run.pass_k | scores]
    for old, (new, _) in zip(run.trials.all(), audited.trials, strict=True):
        if old.reward is not None and new.reward is not None:
            trial = f"task {old.task_key}, trial {old.number}"
            moves += [
                Move(f"{trial}: reward", old.reward, new.reward),
                Move(f"{trial}: cause", old.cause or None, new.cause or None),
                Move(f"{trial}: flags", old.flags.strip() or None, new.flags.strip() or None),
            ]
    if save:
        with transaction.atomic():
            # Afresh, since it may have been published or renamed in the meantime.
            current = Run.objects.select_for_update().get(pk=run.pk)
            if current.identity and results.settings.voice and not results.settings.speech:
                _identify_again(current, current.identity.partition(":")[0], results)
            marks.refresh(save_run(current, audited))
    return [move for move in moves if move.before != move.after]


def _identify_again(run: Run, sender: str, stored: Results) -> None:
    """Unsaved. Voice runs were first stored under a digest of how their ticks happened to be joined."""
    digest = RunDigest(stored.settings, stored.tasks)
    for trial in stored.trials:
        digest.add(trial)
    if not Run.objects.filter(identity=(identity := f"{sender}:{digest.hexdigest()}")).exists():
        run.identity = identity


def reverify_copiers(run: Run) -> None:
    """Verifies again each run that took passes from this public one, before the site could know them for its own."""
    for copier in signs.unrecorded_copiers(run) if run.is_public else ():
        with suppress(UnreadableError):
            reverify(copier)


def _codes(codes: Iterable[str]) -> str | None:
    return ", ".join(f"{code} ×{number}" for code, number in sorted(Counter(codes).items())) or None


def _rounded(score: float | None) -> float | None:
    return None if score is None else round(score, 6)
