"""An audit's report, for a terminal. rich is loaded late, as `--json` and quick runs have no use for it."""

import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import groupby

from harness.audit.auditor import Report
from harness.audit.findings import CODES, Finding
from harness.claims.figures import brief, in_order
from harness.claims.filings import FiledClaim
from harness.explain.causes import CAUSES
from harness.results.formats import PassedOver, Refusal
from harness.results.formats.containers import abridged
from harness.wording import clipped, counted

STYLES = {"verified": "green", "nonstandard": "yellow", "doubtful": "magenta", "mismatched": "red", "unchecked": "blue"}
MARKS = {"verified": "✓", "nonstandard": "△", "doubtful": "!", "mismatched": "✗", "unchecked": "?"}
FINDINGS_SHOWN = 3
SECONDS_BEFORE_PROGRESS = 0.5


def printable(text: str) -> str:
    """A file's text must not reach the terminal as control codes."""
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)


def print_refusal(refusal: Refusal) -> None:
    print(printable(f"{refusal.name}: refused. {refusal.reason}"), file=sys.stderr)


def print_passed_over(files: list[PassedOver]) -> None:
    for file in abridged(files):
        print(printable(f"{file.name}: passed over. {file.reason}"), file=sys.stderr)


def claim_line(claim: FiledClaim) -> str:
    k, figure = in_order(claim.figures)[0]
    mark = {"confirmed": "✓", "contradicted": "✗", "unverified": "?"}[claim.verdict]
    stated = f"{claim.model} on {claim.domain}, pass^{k} {brief(figure)}%"
    return f"{mark} {claim.verdict}  {claim.file}: {stated}. {claim.reason}"


def print_report(report: Report) -> None:
    from rich.console import Console
    from rich.text import Text

    console = Console(highlight=False, soft_wrap=True)

    def line(label: str, *parts: str | tuple[str, str]) -> None:
        safe = [(printable(part), "") if isinstance(part, str) else (printable(part[0]), part[1]) for part in parts]
        console.print(Text.assemble((label, "dim"), *safe))

    line("", (f"{MARKS[report.status]} {report.status}", f"bold {STYLES[report.status]}"), f"  {report.file}")
    tasks = len({trial.task_id for trial in report.trials})
    where = [report.domain, report.edition, report.split and f"{report.split} split", f"{report.mode} mode"]
    line("  run     ", " · ".join(filter(None, [*where, counted(tasks, "task"), counted(len(report.trials), "trial")])))
    if report.pass_k:
        line(
            "  score   ", ("   ".join(f"pass^{k} {value:.1%}" for k, value in list(report.pass_k.items())[:8]), "bold")
        )
    if causes := Counter(CAUSES[trial.cause].lower() for trial in report.trials if trial.cause):
        line("  failed  ", ", ".join(f"{number} {cause}" for cause, number in causes.most_common()))
    if flags := Counter(flag for trial in report.trials for flag in trial.flags):
        line("  flags   ", ", ".join(f"{number} {flag}" for flag, number in flags.most_common()))
    for code, group in groupby(report.findings, lambda finding: finding.code):
        findings = list(group)
        line("  ", (code, STYLES[CODES[code]]), f" ×{len(findings)}" if len(findings) > 1 else "")
        for finding in findings[:FINDINGS_SHOWN]:
            line("    ", (_place(finding), "bold"), finding.message)
        if len(findings) > FINDINGS_SHOWN:
            line(f"    and {len(findings) - FINDINGS_SHOWN:,} more; --json lists them all")
    console.print()


def _place(finding: Finding) -> str:
    parts = {"task": finding.task_id and clipped(finding.task_id, 60), "trial": finding.trial, "turn": finding.turn}
    place = ", ".join(f"{name} {value}" for name, value in parts.items() if value is not None)
    return place and f"{place}: "


@contextmanager
def progress(name: str, total: int) -> Iterator[Callable[[], None]]:
    """Gives a function to call after each trial. A bar appears only on a terminal, once the work proves slow."""
    started, done, bar = time.monotonic(), 0, None

    def advance() -> None:
        nonlocal done, bar
        done += 1
        if bar is None and time.monotonic() - started > SECONDS_BEFORE_PROGRESS and sys.stderr.isatty():
            from rich.console import Console
            from rich.markup import escape
            from rich.progress import Progress

            bar = stack.enter_context(Progress(console=Console(stderr=True), transient=True))
            bar.add_task(escape(printable(clipped(name, 50))), total=total)
        if bar is not None:
            bar.update(bar.task_ids[0], completed=done)

    with ExitStack() as stack:
        yield advance
