"""What a scripted agent and its simulated user share, though they are in two processes."""

from domains import registry
from tests.provider import Solver

AIRLINE, TELECOM = (registry.get(name, "2025") for name in ("airline", "telecom"))
PHONE_TASK = next(task for task in map(TELECOM.tasks.get, TELECOM.splits["test"]) if len(task.actions) > 3)
SOLVER = Solver([*(AIRLINE.tasks[key] for key in ("14", "15", "16")), PHONE_TASK], idle_on=["15"])
