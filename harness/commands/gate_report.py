"""A comparison of two files in words, for a terminal or as Markdown."""

import re
from collections.abc import Iterator

from harness.audit.gate import GateReport, TaskChange
from harness.commands.terminal import printable
from harness.explain.causes import CAUSES
from harness.explain.fixes import Shift
from harness.scoring.statistics import ALPHA
from harness.wording import clipped, counted

#: Of each list. It keeps the Markdown within the 65,536 characters of a comment on GitHub.
TASKS_SHOWN = 40
GROUPS_SHOWN = 5


def as_text(report: GateReport) -> str:
    lines = [f"{_verdict(report)}. {_gap(report)}", f"  {_reach(report)}"]
    for role, run in ("base", report.base), ("new", report.new):
        lines.append(f"  {role:6}{run.pass_1:6.1%}  {run.status}  {run.file}")
    lines += [f"  ✗ {each}" for each in report.obstacles] + [f"  △ {each}" for each in report.warnings]
    for title, groups in _shifts(report):
        lines += ["", title, *(f"  {each.base:5.1f} → {each.new:5.1f}  {each.group}" for each in groups)]
    for title, changes, rest in _lists(report):
        lines += ["", title]
        for each in changes:
            lines += [f"  {each.task_id}  {_tallies(each)}  {_causes(each)}", f"      {clipped(each.explanation, 300)}"]
        lines += [f"  {rest}"] if rest else []
    return "\n".join(map(printable, lines))


def as_markdown(report: GateReport) -> str:
    lines = [f"### {_verdict(report)}", "", _gap(report), _reach(report), ""]
    lines += ["| Run | pass^1 | Status | File |", "|---|--:|---|---|"]
    for role, run in ("Base", report.base), ("New", report.new):
        lines.append(f"| {role} | {run.pass_1:.1%} | {run.status} | {_cell(run.file)} |")
    lines += ["", *(f"- **Not compared:** {literal(each)}" for each in report.obstacles)]
    lines += [f"- {literal(each)}" for each in report.warnings]
    for title, groups in _shifts(report):
        lines += ["", f"#### {title}", ""]
        lines += [f"- {literal(each.group)}: {each.base:.1f} → {each.new:.1f}" for each in groups]
    for title, changes, rest in _lists(report):
        lines += ["", f"#### {title}", "", "| Task | Passes | Cause | Why |", "|---|---|---|---|"]
        lines += [
            f"| {_cell(each.task_id)} | {_tallies(each)} | {_causes(each)} | {_cell(each.explanation)} |"
            for each in changes
        ]
        lines += ["", rest] if rest else []
    return "\n".join(lines)


def literal(text: str) -> str:
    """A code span, since GitHub finds links and mentions even in escaped text."""
    text = printable(text)
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if text.strip() else ""


def _cell(text: str) -> str:
    # A backslash of the text's own would otherwise undo the escape of a bar that follows it.
    return re.sub(r"(\\*)\|", r"\1\1\\|", literal(clipped(text, 300)))


def _verdict(report: GateReport) -> str:
    if report.regressed:
        return "✗ Regression"
    if report.obstacles:
        return "? Not fully compared"
    if report.p_value < ALPHA:
        return "✓ Improvement"
    return "? Too little to tell" if report.smallest_drop is None else "✓ No drop beyond noise"


def _gap(report: GateReport) -> str:
    low, high = (f"{end * 100:+.1f}" for end in report.interval)
    p_value = "p < 0.001" if report.p_value < 0.001 else f"p = {report.p_value:.3f}"
    return (
        f"On {counted(report.tasks, 'shared task')}, pass^1 moved by {report.difference * 100:+.1f} points "
        f"(95% interval {low} to {high}, {p_value}): {len(report.lost):,} lost, {len(report.won):,} won."
    )


def _reach(report: GateReport) -> str:
    if report.smallest_drop is None:
        return "There is no smallest drop: with so few tasks passed, runs like these may well miss even a fall to 0."
    return f"The smallest drop that such runs show four times in five is {report.smallest_drop * 100:.1f} points."


def _shifts(report: GateReport) -> Iterator[tuple[str, list[Shift]]]:
    for verb, sign in ("grew", 1), ("shrank", -1):
        if groups := [each for each in report.groups[::sign] if each.growth * sign > 0]:
            yield f"Failures that {verb} most, in points of pass^1", groups[:GROUPS_SHOWN]


def _lists(report: GateReport) -> Iterator[tuple[str, list[TaskChange], str]]:
    for title, changes in (
        ("Lost, and why the new run failed", report.lost),
        ("Won, and why the base failed", report.won),
    ):
        if changes:
            rest = len(changes) - TASKS_SHOWN
            yield title, changes[:TASKS_SHOWN], f"And {rest:,} more, which --json lists." if rest > 0 else ""


def _tallies(change: TaskChange) -> str:
    return f"{change.base_passes}/{change.base_trials} → {change.new_passes}/{change.new_trials}"


def _causes(change: TaskChange) -> str:
    return ", ".join(CAUSES[cause].lower() + (f" ×{n}" if n > 1 else "") for cause, n in change.causes.items())
