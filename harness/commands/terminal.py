"""An audit's report, for a terminal. rich is loaded late, as `--json` and a pipe have no use for it."""

import os
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import groupby

from harness.audit.auditor import Report
from harness.audit.findings import CODES, Finding, only_agent_differs
from harness.claims.figures import brief, in_order
from harness.claims.filings import FiledClaim
from harness.explain.causes import CAUSES
from harness.explain.fixes import BLAMES, Fix
from harness.results.formats import PassedOver, Refusal
from harness.results.formats.containers import abridged
from harness.scoring.pass_k import claimed_pass_k
from harness.wording import clipped, counted, listed

STYLES = {"verified": "green", "nonstandard": "yellow", "doubtful": "magenta", "mismatched": "red", "unchecked": "blue"}
MARKS = {"verified": "✓", "nonstandard": "△", "doubtful": "!", "mismatched": "✗", "unchecked": "?"}
FINDINGS_SHOWN = 3
FIXES_SHOWN = 5
SECONDS_BEFORE_PROGRESS = 0.5


def printable(text: str) -> str:
    """A file's text must not reach the terminal as control codes."""
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)


def unread_line(file: Refusal | PassedOver) -> str:
    return printable(f"{file.name}: {'refused' if isinstance(file, Refusal) else 'passed over'}. {file.reason}")


def print_refusal(refusal: Refusal) -> None:
    print(unread_line(refusal), file=sys.stderr)


def print_passed_over(files: list[PassedOver]) -> None:
    for file in abridged(files):
        print(unread_line(file), file=sys.stderr)


def claim_line(claim: FiledClaim) -> str:
    k, figure = in_order(claim.figures)[0]
    mark = {"confirmed": "✓", "contradicted": "✗", "unverified": "?"}[claim.verdict]
    stated = f"{claim.model} on {claim.domain}, pass^{k} {brief(figure)}%"
    return f"{mark} {claim.verdict}  {claim.file}: {stated}. {claim.reason}"


def _printer() -> Callable[[list[tuple[str, str]]], None]:
    """Prints a line of texts, each with its style."""
    if not (sys.stdout.isatty() or os.environ.get("FORCE_COLOR")):
        return lambda parts: print("".join(text for text, _ in parts), flush=True)
    from rich.console import Console
    from rich.text import Text

    console = Console(highlight=False, soft_wrap=True)
    return lambda parts: console.print(Text.assemble(*parts))


def print_report(report: Report) -> None:
    write = _printer()

    def line(label: str, *parts: str | tuple[str, str]) -> None:
        safe = [(printable(part), "") if isinstance(part, str) else (printable(part[0]), part[1]) for part in parts]
        write([(label, "dim"), *safe])

    line("", (f"{MARKS[report.status]} {report.status}", f"bold {STYLES[report.status]}"), f"  {report.file}")
    tasks = len({trial.task_id for trial in report.trials})
    where = [report.domain, report.edition, report.split and f"{report.split} split", f"{report.mode} mode"]
    line("  run     ", " · ".join(filter(None, [*where, counted(tasks, "task"), counted(len(report.trials), "trial")])))
    if report.status == "nonstandard" and only_agent_differs(finding.code for finding in report.findings):
        line("  ranks   ", "among custom agents, since only its agent or its prompt differs")
    if report.pass_k:
        line(
            "  score   ", ("   ".join(f"pass^{k} {value:.1%}" for k, value in list(report.pass_k.items())[:8]), "bold")
        )
    if report.interaction_metrics:
        figures = {name: value for name, value in report.interaction_metrics.items() if isinstance(value, float)}
        line("  speech  ", ", ".join(f"{name} {value:.2f}" for name, value in figures.items()) or "no turns to measure")
    elif report.status == "unchecked" and (
        claimed := claimed_pass_k((trial.task_id, trial.claimed_reward) for trial in report.trials)
    ):
        line("  claimed ", "   ".join(f"pass^{k} {value:.1%}" for k, value in list(claimed.items())[:8]))
    if report.clean_pass is not None:
        line("  clean   ", f"{report.clean_pass:.1%} passed and broke no checked rule of the policy")
    for label, text, affected in _fixes(report):
        line(f"  {label:8}", text, (affected, "dim"))
    if causes := Counter(CAUSES[trial.cause].lower() for trial in report.trials if trial.cause):
        line("  failed  ", ", ".join(f"{number} {cause}" for cause, number in causes.most_common()))
    if flags := Counter(flag for trial in report.trials for flag in trial.flags):
        line("  flags   ", ", ".join(f"{number} {flag}" for flag, number in flags.most_common()))
    if rules := Counter(rule for trial in report.trials for rule in sorted({each.rule for each in trial.violations})):
        line("  broke   ", ", ".join(f"{rule} in {counted(number, 'trial')}" for rule, number in rules.most_common()))
    for code, group in groupby(report.findings, lambda finding: finding.code):
        findings = list(group)
        line("  ", (code, STYLES[CODES[code]]), f" ×{len(findings)}" if len(findings) > 1 else "")
        for finding in findings[:FINDINGS_SHOWN]:
            line("    ", (_place(finding), "bold"), finding.message)
        if len(findings) > FINDINGS_SHOWN:
            line(f"    and {len(findings) - FINDINGS_SHOWN:,} more; --json lists them all")
    write([])


def _fixes(report: Report) -> Iterator[tuple[str, str, str]]:
    """The agent's costliest groups with their tasks, and then one line for what others cost it."""
    own = [fix for fix in report.fixes if fix.blame == "agent"]
    for rank, fix in enumerate(own[:FIXES_SHOWN], 1):
        tasks = dict.fromkeys(clipped(trial.task_id, 40) for trial in report.trials if trial.group == fix.group)
        where = (
            f"  task{'s' if len(tasks) > 1 else ''} {listed(list(tasks), 5 if len(max(tasks, key=len)) < 10 else 1)}"
        )
        yield "fix" if rank == 1 else "", f"{rank}. {fix.group}: {_cost([fix])}", where
    if rest := own[FIXES_SHOWN:]:
        yield "", f"and {counted(len(rest), 'more group')}: {_cost(rest)}", ""
    for blame, fixes in groupby(report.fixes[len(own) :], lambda fix: fix.blame):
        yield "apart", f"lost to {BLAMES[blame]}: {_cost(list(fixes))}", ""


def _cost(fixes: list[Fix]) -> str:
    return f"{counted(sum(fix.trials for fix in fixes), 'trial')}, {sum(fix.points for fix in fixes):.1f} points"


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
