"""Trials played by a script and no model, to mark a board's floor and ceiling."""

import json
from collections import deque
from collections.abc import Callable

from domains.rules import STOP
from domains.tasks import Action, Task
from harness.live.calls import Ask, RawCall, Reply, Request, Role
from harness.live.dialogue import Dialogue
from harness.live.plan import RunPlan
from harness.live.specs import ModelSpec
from harness.results.trajectory import Results

FLOOR = "Baseline: do nothing"
CEILING = "Baseline: expected actions"
SCRIPT = "no model"


def play_baseline(name: str, plan: RunPlan) -> Results | None:
    """Plays the floor or the ceiling. Gives None for a ceiling that only a judge could confirm."""
    if name == CEILING and "judge" in plan.roles:
        return None
    settings = plan.settings({"agent": ModelSpec(name=name), "user": ModelSpec(name=SCRIPT)})
    trials = [
        Dialogue(settings, expectation, is_scripted=True).play(_script(expectation.task, idle=name == FLOOR), trial=0)
        for expectation in plan.expectations(is_scripted=True).values()
    ]
    return Results(name="", settings=settings, tasks=plan.tasks, trials=trials)


def _script(task: Task, *, idle: bool) -> Ask:
    waiting: deque[Action] = deque([] if idle else task.actions)
    facts = task.criteria.communicate_info or []
    last_words = "I will do nothing." if idle else " ".join(["The expected actions are done.", *facts])
    opened = closed = False

    def ask(role: Role, _: Callable[[], Request]) -> Reply:
        nonlocal opened, closed
        if role == "user" and not opened:
            opened = True
            return Reply(content="This is a script with no model behind it. The task says what a customer would ask.")
        if waiting and (waiting[0].requestor == "user") == (role == "user"):
            action = waiting.popleft()
            return Reply(calls=[RawCall("", action.name, json.dumps(action.arguments))])
        if waiting:
            return Reply(content=f"The next step is yours: {waiting[0].name}.")
        if role == "user":
            return Reply(content=STOP if closed else "That is done.")
        closed = True
        return Reply(content=last_words)

    return ask
