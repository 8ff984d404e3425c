"""What a submission's sender and its reviewers need to know of its runs."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from django.db.models import Count, OuterRef, Subquery, Window
from django.db.models.functions import RowNumber

from domains import registry
from harness.wording import counted
from leaderboard.models import Organisation, Rerun, Run, StoredFinding, Submission, Trial
from leaderboard.models.catalogue import ModelAlias
from leaderboard.models.runs import Viewer
from leaderboard.queries.jobs import heirs, likeness

FINDINGS_OF_A_CODE = 2
KS_SHOWN = 8
_same_model = ModelAlias.objects.same_model


@dataclass
class Copy:
    """Another model's run that has some of the same transcripts."""

    run: Run
    trials: int


@dataclass
class RunReport:
    run: Run
    #: The name in the file, where it is not the submitted model's.
    differing_name: str
    remarks: list[str]
    #: The first few of each code and sign, worst first, each with the `trial_pk` that it names, if any.
    findings: list[StoredFinding]
    finding_count: int
    copies: list[Copy]

    @property
    def scores(self) -> list[tuple[int, float]]:
        return sorted((int(k), value) for k, value in self.run.pass_k.items())[:KS_SHOWN]


@dataclass
class SubmissionStanding:
    """What to know before publishing a submission."""

    #: Why its runs would not all be ranked, if they would not.
    caution: str
    #: Its runs that are public though it is not, each with the published submissions that hold it.
    public: list[tuple[Run, list[Submission]]]


def standing(submission: Submission, runs: list[Run]) -> SubmissionStanding:
    if submission.review == Submission.Review.PUBLISHED:
        return SubmissionStanding("", [])
    published = Submission.objects.filter(review=Submission.Review.PUBLISHED).order_by("pk")
    others = Counter(run.standing for run in runs if run.standing != Run.Status.VERIFIED)
    told = ", ".join(f"{count:,} {status}" for status, count in others.items())
    caution = f"{counted(others.total(), 'run')} would not be ranked with verified runs ({told})." if others else ""
    if custom := sum(run.stands_among_custom for run in runs):
        caution += f" {counted(custom, 'run')} would be ranked among custom agents."
    return SubmissionStanding(
        caution,
        [(run, list(published.holding(run))) for run in runs if run.is_public],
    )


def fetched_runs(submission: Submission, viewer: Viewer) -> list[Run]:
    """The runs that the viewer may see. It takes no query where `uploads__runs` are prefetched."""
    runs = {run.pk: run for upload in submission.uploads.all() for run in upload.runs.all()}
    return [runs[pk] for pk in sorted(runs) if runs[pk].is_public or submission.shows_workings_to(viewer)]


def reports(submission: Submission, viewer: Viewer) -> list[RunReport]:
    if viewer.is_staff:
        return reviewers_reports(submission)
    is_owner = submission.shows_workings_to(viewer)
    return [_report(submission, run, remarks=is_owner) for run in submission.runs.open_to(viewer)]


def reviewers_reports(submission: Submission) -> list[RunReport]:
    """These name other people's runs, which may be private."""
    found = [_report(submission, run, remarks=True) for run in submission.runs]
    for report in found:
        report.copies = _copies(report.run, submission.model_name or report.run.model_name)
        if not report.run.rerun_verdict:
            report.remarks += map(_withdrawal, heirs.withdrawn_after_rerun(submission.owner_id, report.run.domain))
    return found


def _withdrawal(rerun: Rerun) -> str:
    """A run that was rewritten and renamed cannot be known again, so its sender's past is for staff to weigh."""
    name, score = rerun.tested.get(likeness.AGENT_MODEL) or "an unnamed model", rerun.job.run.score(1) or 0
    withdrawn = f"For staff: this sender has withdrawn an entry for “{name}”"
    return f"{withdrawn}, whose rerun here scored {score:.1%} (run {rerun.job.run_id})."


def speaks_for_organisation(submission: Submission) -> bool:
    return Organisation.objects.filter(name__iexact=submission.organisation, members=submission.owner_id).exists()


def _report(submission: Submission, run: Run, *, remarks: bool) -> RunReport:
    recorded = run.settings.get("agent_llm", "")
    differs = recorded and submission.model_name and not _same_model(recorded, submission.model_name)
    findings = _worst_findings(run)
    return RunReport(
        run=run,
        differing_name=recorded if differs else "",
        remarks=list(_remarks(submission, run)) if remarks else [],
        findings=findings,
        finding_count=run.findings.count() if findings else 0,
        copies=[],
    )


def _copies(run: Run, model_name: str) -> list[Copy]:
    shared = Trial.objects.filter(digest__in=run.trials.exclude(digest="").values("digest")).exclude(run=run)
    counts = dict(shared.order_by().values_list("run").annotate(Count("digest", distinct=True)))
    others = Run.objects.filter(pk__in=counts).select_related("owner")
    return [Copy(other, counts[other.pk]) for other in others if not _same_model(other.model_name, model_name)]


def _remarks(submission: Submission, run: Run) -> Iterator[str]:
    siblings = Submission.objects.holding(run).exclude(pk=submission.pk).order_by("pk").values_list("pk", flat=True)
    if siblings:
        yield f"The same file is in submission {', '.join(map(str, siblings))}. It is one run."
    if run.is_public and submission.review != Submission.Review.PUBLISHED:
        yield f"This run is already public as “{run.model_name}”. It takes this submission’s labels only if approved."
    simulator = run.settings.get("user_llm")
    if simulator and submission.user_model and not _same_model(simulator, submission.user_model):
        yield f"The file names the user simulator “{simulator}”, and its word stands."
    if not simulator and not submission.user_model and run.has_user:
        yield "The file does not name the user simulator. Name it, so that the run is ranked among its like."


def _worst_findings(run: Run) -> list[StoredFinding]:
    named = run.trials.filter(task_key=OuterRef("task_key"), number=OuterRef("trial"))
    placed = run.findings.annotate(place=Window(RowNumber(), partition_by=["code", "sign"], order_by="pk"))
    shown = run.findings.filter(pk__in=placed.filter(place__lte=FINDINGS_OF_A_CODE).values("pk"))
    return list(shown.annotate(trial_pk=Subquery(named.values("pk")[:1])))


def editions_to_give() -> list[str]:
    """Those between which a file without tasks can leave a doubt. A file in the 2024 format shows its own."""
    domains = (registry.editions(name) for name in registry.names(bridged=False))
    alike = ([each.edition for each in editions if each.rules.results_format == "tau2"] for editions in domains)
    return sorted({edition for editions in alike if len(editions) > 1 for edition in editions})
