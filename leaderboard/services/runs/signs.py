"""What only a site can say of a run's signs of unreal play: who played it, what it copies, and who cleared it."""

from collections import defaultdict

from django.utils import timezone
from msgspec.structs import replace

from harness.audit.auditor import Report, with_signs
from harness.audit.signs.bounds import findings_of, is_beyond_bound
from harness.audit.signs.kinds import REPEATS, Sign
from harness.results.trajectory import Settings
from leaderboard.models import Run, Trace
from leaderboard.queries.runs.splices import Packed, copiers, spliced
from leaderboard.queries.runs.transcripts import header_of

_ACROSS_RUNS = ("spliced_trial", "spliced_words")


def weigh(run: Run, report: Report, settings: Settings, trials: Packed, traces: dict[int, set[int]]) -> Report:
    """The report as it holds for this run. A copy that was once found stays, though its source be deleted."""
    if run.is_own_play:
        return with_signs(report, [])
    if run.origin == Run.Origin.HOSTED:
        # The site saw each trial played by itself, so two that are alike are no copies.
        unrepeated = [each for each in report.findings if each.code != "trials_repeated" and each.sign not in REPEATS]
        report = replace(report, findings=unrepeated)
    across = {(sign.task_id, sign.trial): sign for sign in spliced(run, settings, trials, traces)}
    for each in run.findings.filter(sign__in=_ACROSS_RUNS) if run.pk else ():
        across[each.task_key, each.trial or 0] = Sign(
            each.sign, each.task_key, each.trial or 0, each.turn, each.message
        )
    findings = [each for each in report.findings if each.sign and each.sign not in _ACROSS_RUNS]
    for kind in _ACROSS_RUNS:
        if signs := [sign for sign in across.values() if sign.kind == kind]:
            findings += findings_of(signs, beyond_bound=is_beyond_bound(signs, max(len(traces), len(signs))))
    return with_signs(report, findings)


def has_unrecorded_copies(run: Run) -> bool:
    """Whether a stored run copies one that has become public since it was audited."""
    if run.is_own_play or not (traces := _traces_of(run)):
        return False
    known = set(run.findings.filter(sign__in=_ACROSS_RUNS).values_list("task_key", "trial"))
    found = spliced(run, header_of(run).settings, _trials_of(run), traces)
    return any((sign.task_id, sign.trial) not in known for sign in found)


def unrecorded_copiers(run: Run) -> list[Run]:
    """The public runs that took passes from this one before it was public here."""
    if run.is_baseline or not (traces := _traces_of(run)):
        return []
    return list(filter(has_unrecorded_copies, copiers(run, header_of(run).settings, _trials_of(run), traces)))


def _traces_of(run: Run) -> dict[int, set[int]]:
    traces = defaultdict(set)
    for position, value in Trace.objects.filter(trial__run=run).values_list("trial__position", "value"):
        traces[position].add(value)
    return traces


def _trials_of(run: Run) -> Packed:
    return [(trial, bytes(trial.transcript.packed)) for trial in run.trials.select_related("transcript")]


def lapse_clearance(run: Run, report: Report) -> None:
    """Unsaved. Staff cleared the signs that they saw, so one of a new kind needs their word again."""
    if run.cleared:
        seen = set(run.findings.filter(code="implausible_play").values_list("sign", flat=True))
        if not {each.sign for each in report.findings if each.code == "implausible_play"} <= seen:
            run.clearance, run.cleared = "", None


def save_traces(run: Run, trials: Packed, traces: dict[int, set[int]]) -> None:
    Trace.objects.filter(trial__run=run).delete()
    rows = (Trace(trial_id=trials[position][0].pk, value=each) for position in traces for each in traces[position])
    Trace.objects.bulk_create(rows)


def clear(run: Run, reason: str) -> None:
    """Sets a doubtful run's signs aside, for a reason that its page shows. With no reason, they count again."""
    run.clearance = reason.strip() if run.status == Run.Status.DOUBTFUL else ""
    run.cleared = timezone.now() if run.clearance else None
    run.save(update_fields=["clearance", "cleared"])
