"""Rebuilds the tasks of a file that lacks them."""

from typing import Any

from msgspec import Struct

from domains.tasks import Action, Assertion, Check, Criteria, Task
from harness.results.formats.parsing import (
    Sources,
    WrongTypeError,
)
from harness.results.formats.task_files import check_task
from harness.results.formats.trials import decode_trial


class _ActionCheck(Struct):
    action: Action


class _AssertionCheck(Struct):
    env_assertion: Assertion


class _FactCheck(Struct):
    info: str


class _JudgeCheck(Struct):
    nl_assertion: str


class _Checks(Struct):
    reward_basis: list[Check] | None = None
    action_checks: list[_ActionCheck] | None = None
    env_assertions: list[_AssertionCheck] | None = None
    communicate_checks: list[_FactCheck] | None = None
    nl_assertions: list[_JudgeCheck] | None = None
    db_check: Any = None


class _Graded(Struct):
    task_id: str | int
    reward_info: _Checks | None = None


def inferred_tasks(sources: Sources) -> list[Task]:
    """Each task, with the criteria that its graded trials record."""
    tasks: dict[str, Task] = {}
    for where, load in sources:
        try:
            graded = decode_trial(load(), _Graded, where)
        except WrongTypeError:
            continue
        task = tasks.setdefault(str(graded.task_id), Task(id=str(graded.task_id)))
        if (checks := graded.reward_info) and checks.db_check and checks.reward_basis:
            task.evaluation_criteria = Criteria(
                actions=[check.action for check in checks.action_checks or []],
                env_assertions=[check.env_assertion for check in checks.env_assertions or []],
                communicate_info=[check.info for check in checks.communicate_checks or []],
                nl_assertions=[check.nl_assertion for check in checks.nl_assertions or []],
                reward_basis=checks.reward_basis,
            )
            check_task(task)
    return list(tasks.values())
