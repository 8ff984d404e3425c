"""Playing a composed task through, to prove that it is broken and that its solution is needed to the last step."""

from domains.domain import Domain
from domains.environment import Environment, SetupError
from domains.tasks import Assertion, Task


class ProofError(Exception):
    def __init__(self, task: Task, reason: str) -> None:
        super().__init__(f"{task.id} {reason}.")


def prove(domain: Domain, task: Task, working: list[Assertion]) -> None:
    """Checks that a task starts broken and needs all its actions. Raises `ProofError`.

    `working` says when the customer's phone works again. A task with a fault that has no fix never gets there.
    """
    try:
        _play(Environment.for_task(domain, task), task, working)
    except SetupError as error:
        raise ProofError(task, f"cannot be run: {error}") from error


def _play(world: Environment, task: Task, working: list[Assertion]) -> None:
    faults = world.domain.faults(task)
    if absent := [fault.name for fault in faults if fault.is_fixed(world.state)]:
        raise ProofError(task, f"does not start with {', '.join(absent)}")
    for done, action in enumerate(task.actions):
        if all(map(world.holds, working)):
            raise ProofError(task, f"is solved after {done} of its {len(task.actions)} actions")
        if (outcome := world.call(action.requestor, action.name, action.arguments)).error:
            raise ProofError(task, f"fails at {action.name} ({outcome.output})")
    if not all(map(world.holds, task.criteria.env_assertions or [])):
        raise ProofError(task, "does not meet its assertions after its actions")
    if all(fault.fixable for fault in faults):
        if not all(map(world.holds, working)) or not all(fault.is_fixed(world.state) for fault in faults):
            raise ProofError(task, "is not solved by its actions")
    elif all(map(world.holds, working)) or "ACTION" not in task.basis:
        raise ProofError(task, "has a fault with no fix, and is not graded on the transfer")
