"""The checklist of a task's faults, as it stands after each turn."""

from collections.abc import Iterator
from typing import NamedTuple

from domains.domain import Fault
from harness.replay.grading import Grade
from harness.report.timeline import Moment, TurnSpan, spans


class FaultHistory(NamedTuple):
    fault: Fault
    #: `present`, `fixed`, `broken` (again, after a fix) or `absent` (undone by the rest of the task's set-up).
    states: list[TurnSpan[str]]

    @property
    def end(self) -> TurnSpan[str]:
        return self.states[-1]


def fault_histories(grade: Grade, moments: list[Moment]) -> list[FaultHistory]:
    faults = grade.expectation.domain.faults(grade.expectation.task)
    return [FaultHistory(fault, spans(_states(fault, moments))) for fault in faults]


def _states(fault: Fault, moments: list[Moment]) -> Iterator[tuple[Moment, str]]:
    fixed = fault.is_fixed(moments[0].state)
    yield moments[0], "absent" if fixed else "present"
    for moment in moments[1:]:
        if fault.is_fixed(moment.state) != fixed:
            fixed = not fixed
            yield moment, "fixed" if fixed else "broken"
