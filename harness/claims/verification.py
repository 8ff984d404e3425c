"""What `verify` finds in some paths: each run's report, with the claim of any submission.json beside it."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec

from harness.audit.auditor import Report, audit
from harness.audit.completeness import shortfall
from harness.claims import filings
from harness.claims.filings import FiledClaim, FiledRun, Filing
from harness.results import formats
from harness.results.formats import PassedOver, Refusal
from harness.results.limits import UnreadableError
from harness.results.trajectory import Results


class AuditedRun(NamedTuple):
    report: Report
    shortfall: str | None
    #: Whether a `CheckedFiling` that holds this report is to come.
    is_filed: bool


class CheckedFiling(NamedTuple):
    reports: list[Report]
    #: By domain.
    claims: dict[str, FiledClaim]


Verified = AuditedRun | CheckedFiling | Refusal


def verify_paths(
    paths: Iterable[Path],
    *,
    domain: str | None = None,
    edition: str | None = None,
    auditor: Callable[[Results], Report] = audit,
    on_passed_over: Callable[[list[PassedOver]], None] = lambda _: None,
) -> Iterator[Verified]:
    """Gives each run as it is audited. Filings come last, since a claim's verdict rests on all the runs beside it."""
    named = {str(path): path for path in paths}
    filed, refusals = filings.find(named)
    yield from refusals
    for path in filings.with_runs(named).values():
        passed_over: list[PassedOver] = []
        for found in formats.read(path, domain=domain, edition=edition, on_passed_over=passed_over.append):
            outcome = found if isinstance(found, Refusal) else _audited(found, auditor, filed)
            del found
            yield outcome
        on_passed_over(passed_over)
    for filing in filter(lambda each: each.runs, filed):
        claims = {each.domain: filing.check(each) for each in filing.submission.statements}
        yield CheckedFiling([run.report for run in filing.runs], claims)


def json_lines(outcome: Verified) -> list[bytes]:
    """What `verify --json` says at this outcome. Over all of them, that is one object for each run or refusal."""
    lines: list[object]
    if isinstance(outcome, Refusal):
        lines = [{"file": outcome.name, "status": "unreadable", "error": outcome.reason}]
    elif isinstance(outcome, CheckedFiling):
        lines = [msgspec.to_builtins(each) | {"claim": outcome.claims.get(each.domain)} for each in outcome.reports]
    else:
        lines = [] if outcome.is_filed else [outcome.report]
    return [msgspec.json.encode(line) for line in lines]


def _audited(results: Results, auditor: Callable[[Results], Report], filed: list[Filing]) -> AuditedRun | Refusal:
    if filing := filings.nearest(filed, results.name):
        filing.mark(results.settings)
    try:
        report = auditor(results)
    except UnreadableError as error:
        return Refusal(results.name, str(error))
    if filing:
        filing.runs.append(FiledRun(results.name, report, results.settings))
    return AuditedRun(report, shortfall(results, report), filing is not None)
