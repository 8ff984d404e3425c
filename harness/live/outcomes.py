"""What an episode came to, in plain values."""

from msgspec import Struct

from harness.explain.causes import cause_of
from harness.explain.expected_calls import match_actions
from harness.explain.flags import flags_of
from harness.explain.violations import Violation, violations_of
from harness.replay.grading import Grade


class PartialCredit(Struct, frozen=True, kw_only=True):
    """How far an episode got. It is Tauboard's own measure, for shaping rewards, and no part of the benchmark."""

    #: Of the faults that can be fixed. Only telecom has any.
    faults_fixed: int
    faults: int
    #: Of the expected actions that change the state.
    writes_made: int
    writes: int
    #: Calls that changed the state and stand for no expected action.
    extra_writes: int
    #: 1 for a pass. Otherwise the share of faults fixed or, with no faults, of writes made among expected and extra.
    score: float


class EpisodeResult(Struct, frozen=True, kw_only=True):
    """The last four fields tell of the solution, so they are None inside a scored run."""

    reward: float
    #: As results files say it, such as `user_stop` or `max_steps`.
    ending: str
    #: Why it failed, as a key of `harness.explain.causes.CAUSES`. None for a pass.
    cause: str | None
    #: Whether each check that counts has passed. None is one on which no judge was asked.
    checks: dict[str, bool | None]
    #: The policy's rules that the agent broke. They do not change the reward.
    violations: list[Violation]
    #: The cause, in a sentence.
    explanation: str | None = None
    flags: list[str] | None = None
    partial_credit: PartialCredit | None = None
    #: Whether an agent that does nothing passes this task.
    idle_passes: bool | None = None


def result_of(graded: Grade, *, tells_solution: bool = True) -> EpisodeResult:
    cause = cause_of(graded)
    return EpisodeResult(
        reward=graded.reward,
        ending=graded.replay.trajectory.ending,
        cause=cause.kind if cause else None,
        checks={name: check.passed for name, check in graded.checks.items() if check.counts},
        violations=violations_of(graded, tells_solution=tells_solution),
        explanation=cause.sentence if cause and tells_solution else None,
        flags=flags_of(graded, cause) if tells_solution else None,
        partial_credit=_partial_credit(graded) if tells_solution else None,
        idle_passes=graded.expectation.idle_passes if tells_solution else None,
    )


def _partial_credit(graded: Grade) -> PartialCredit:
    faults = graded.expectation.domain.faults(graded.expectation.task)
    # With a fault that only a human can fix, the task asks for a transfer and for no repair.
    fixed = [fault.is_fixed(graded.replay.state) for fault in faults] if all(each.fixable for each in faults) else []
    matching = match_actions(graded)
    made = [match.status == "matched" for match in matching.matches if match.writes]
    steps = fixed or made + [False] * len(matching.extra_writes)
    return PartialCredit(
        faults_fixed=sum(fixed),
        faults=len(fixed),
        writes_made=sum(made),
        writes=len(made),
        extra_writes=len(matching.extra_writes),
        score=graded.reward or sum(steps) / (len(steps) or 1),
    )
