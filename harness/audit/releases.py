"""Whether a run of a bridged domain may be of another release or fork than the one that is installed.

An installation is one release, and a file does not name its own. Where the file shows that it is of another, a replay
that disagrees with it is no evidence against it.
"""

import re
from collections import Counter
from collections.abc import Iterator

from domains.environment import SetupError
from harness.audit.editions import Recognition
from harness.audit.fingerprints import TextPrint, prints_of
from harness.replay.expectation import expect
from harness.replay.grading import grade
from harness.replay.unwrapping import unwrapped_call
from harness.results.trajectory import Results, Settings, ToolCall, Trajectory
from harness.wording import shown

#: The first version with a domain's changed outputs, and its day. Older files were given its tasks when regraded.
_CHANGED = {"banking_knowledge": ((1, 0, 1), "2026-07-15")}


def why_another_release(results: Results, recognition: Recognition) -> str | None:
    """The reason, for a run that both shows a sign of another release and does not replay on this one."""
    if not recognition.domain.remote:
        return None
    if not (sign := _sign(results.settings, recognition)):
        return _other_tool(results, recognition)
    for trial in results.trials:
        if _disagrees(trial, recognition, solo=results.settings.solo):
            return f"{sign}, and trial {trial.trial} of task {shown(trial.task_id)} does not replay."
    return None


def _sign(settings: Settings, recognition: Recognition) -> str | None:
    domain = recognition.domain
    if changed := sum(each.code == "tasks_changed" for each in recognition.findings):
        return f"The installation lacks {changed:,} of its tasks as the file has them"
    if settings.policy and not settings.solo and TextPrint.of(settings.policy) != prints_of(domain).policy:
        return "Its policy is not the installation's"
    if domain.name in _CHANGED and re.match(r"\d{4}-\d\d-\d\d", played := settings.timestamp or ""):
        version, day = _CHANGED[domain.name]
        installed = tuple(map(int, re.findall(r"\d+", domain.edition.partition("-")[0])))
        if installed >= version and played < day:
            return f"It is dated {played[:10]}, before tau2 {'.'.join(map(str, version))} changed this domain"
    return None


def _other_tool(results: Results, recognition: Recognition) -> str | None:
    """Finds a tool that never answers as the file has it. A forger edits a call, and a fork changes them all."""
    agreeing: set[str] = set()
    differing: Counter[str] = Counter()
    for trial in results.trials:
        # Most trials call only tools that are known by now, and are spared a second replay.
        if {call.name for call, _ in _answered(trial)} - agreeing:
            same, other = _tools_compared(trial, recognition, solo=results.settings.solo)
            agreeing |= same
            differing.update(other)
    for name, trials in differing.most_common():
        if trials > 1 and name not in agreeing:
            return f"Its tool {shown(name)} answers otherwise than the installation's in each of {trials:,} trials."
    return None


def _answered(trial: Trajectory) -> Iterator[tuple[ToolCall, int]]:
    """The calls that the file shows to succeed, each with its result's turn. A refusal may be a framework's own."""
    calls: dict[str, ToolCall] = {}
    for turn, message in enumerate(trial.messages):
        calls |= {call.id: call for call in message.calls}
        is_refusal = message.error or (message.content or "").startswith("Error")
        if message.role == "tool" and message.call_id in calls and not is_refusal:
            yield unwrapped_call(calls[message.call_id]), turn


def _tools_compared(trial: Trajectory, recognition: Recognition, *, solo: bool) -> tuple[set[str], set[str]]:
    """The tools of which some output replays, and the one whose output is the first that does not."""
    task = recognition.tasks.get(trial.task_id)
    if task is None or trial.damage:
        return set(), set()
    try:
        played = grade(trial, expect(recognition.domain, task), solo=solo).replay
    except SetupError:
        return set(), set()
    first = next((each.turn for each in played.discrepancies if each.code == "output_differs"), None)
    names = {turn: call.name for call, turn in _answered(trial)}
    same = {name for turn, name in names.items() if first is None or turn < first}
    return same, {name for turn, name in names.items() if turn == first}


def _disagrees(trial: Trajectory, recognition: Recognition, *, solo: bool) -> bool:
    """Only in what a release decides. A transcript that is no dialogue is none in any release."""
    task = recognition.tasks.get(trial.task_id)
    if task is None or trial.damage:
        return False
    try:
        graded = grade(trial, expect(recognition.domain, task), solo=solo)
    except SetupError:
        return True
    if any(each.code == "output_differs" for each in graded.replay.discrepancies):
        return True
    is_graded = graded.replay.is_sound and not graded.awaits_judge
    return is_graded and trial.claimed_reward is not None and abs(trial.claimed_reward - graded.reward) > 1e-6
