"""Finds trials that were copied, repeated or left out."""

import hashlib
from collections.abc import Iterator

from domains.state import canonical
from harness.audit.findings import Finding
from harness.results.identity import calls_content
from harness.results.trajectory import Trajectory
from harness.scoring.pass_k import Tally
from harness.wording import counted, listed


def transcript_digest(trajectory: Trajectory) -> str | None:
    """The same for a trial and its copy, and different for honest trials that say the same things.

    Call ids tell those apart or, failing them, timestamps. With neither there is no telling, and so no digest.
    """
    messages = trajectory.messages
    ids = [call.id for message in messages for call in message.calls if call.id]
    marks = ids or [message.timestamp for message in messages if message.timestamp]
    if not marks:
        return None
    said = [(each.role, each.content or None, each.calls and calls_content(each.calls)) for each in messages]
    return hashlib.sha256(canonical([trajectory.task_id, marks, said])).hexdigest()[:32]


class SeenTrials:
    """The numbers and transcripts of a run's trials so far."""

    def __init__(self) -> None:
        self.numbers: set[int] = set()
        self._keys: set[tuple[str, int]] = set()
        self._digests: dict[str, int] = {}

    def add(self, trajectory: Trajectory) -> tuple[str | None, bool]:
        """Gives a sentence if the trial repeats an earlier one, and whether it is an exact copy."""
        key, digest = (trajectory.task_id, trajectory.trial), transcript_digest(trajectory)
        repeat, is_copy = None, digest in self._digests
        if key in self._keys:
            repeat = "This task and trial appear more than once."
        elif digest in self._digests:
            repeat = f"Its transcript is the same as trial {self._digests[digest]}'s."
        self._keys.add(key)
        # Some forks misnumber a trial that crashed.
        if trajectory.messages:
            self.numbers.add(trajectory.trial)
        if digest:
            self._digests.setdefault(digest, trajectory.trial)
        return repeat, is_copy


def uneven(tallies: dict[str, Tally], numbers: set[int]) -> Iterator[Finding]:
    most = max((tally.trials for tally in tallies.values()), default=0)
    if short := [task_id for task_id, tally in tallies.items() if tally.trials < most]:
        message = f"Some tasks have {counted(most, 'trial')}, and these have fewer: {listed(short)}."
        yield Finding("trials_uneven", message)
    elif most < len(numbers) < len(tallies):
        # Some forks honestly give each task's trial a number of its own.
        named = listed([str(number) for number in sorted(numbers)])
        message = f"Each task has {counted(most, 'trial')}, but they are numbered {named}, so others were left out."
        yield Finding("trials_uneven", message)


def fewer_than_planned(tallies: dict[str, Tally], planned: int) -> Iterator[Finding]:
    if (most := max(tally.trials for tally in tallies.values())) < planned:
        yield Finding("trials_uneven", f"Its header says {planned:,} trials a task, and it holds {most:,}.")
