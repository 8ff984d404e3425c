"""`check_domain`, on a domain with planted defects and on the official ones."""

import json
from argparse import Namespace
from itertools import count

import pytest

from domains import registry
from domains.domain import Domain
from domains.tasks import Action, Assertion, Criteria, FunctionCall, InitialState, Task
from domains.toolkit import ToolError, Toolkit, assertion, read, write
from harness.audit.domain_checks import check_domain
from harness.commands import CommandError
from harness.commands import check_domain as command

TICKS = count()


class Lamps(Toolkit):
    @read
    def look(self, lamp_id: str):
        return self.db["lamps", lamp_id]

    @read
    def clock(self, lamp_id: str):
        return f"{self.db['lamps', lamp_id]['lamp_id']} at {next(TICKS)}"

    @read
    def fussy(self, password: str):
        raise ToolError("No")

    @write
    def light(self, lamp_id: str):
        self.db.edit("lamps", lamp_id)["lit"] = True

    @write
    def stamp(self):
        self.db.edit("lamps", "a")["stamp"] = next(TICKS)

    @write
    def scratch(self):
        self.db["lamps", "a"]["scratched"] = True

    @assertion
    def is_lit(self):
        return self.db["lamps", "a"]["lit"]


def task(task_id, *calls, **criteria):
    actions = [Action(name=name, arguments=arguments) for name, arguments in calls]
    return Task(id=task_id, evaluation_criteria=Criteria(actions=actions, **criteria))


class Flawed(Domain):
    name = "flawed"
    agent_tools = Lamps

    def load_database(self):
        return {"lamps": {"a": {"lamp_id": "a", "lit": False}}}

    def load_tasks(self):
        light = ("light", {"lamp_id": "a"})
        lit = Assertion(env_type="assistant", func_name="is_lit")
        unknown = FunctionCall(env_type="assistant", func_name="flood")
        return [
            task("good", light, env_assertions=[lit]),
            task("told", communicate_info=["42"]),
            task("idle", ("look", {"lamp_id": "a"})),
            task("bad-read", ("look", {"lamp_id": "z"}), light),
            task("bad-write", ("light", {"lamp_id": "z"}), light),
            task("typo", ("lihgt", {}), light),
            task("unsolved", ("stamp", {}), env_assertions=[lit]),
            Task(id="no-start", initial_state=InitialState(initialization_actions=[unknown])),
        ]

    def load_splits(self):
        return {"base": [*self.tasks, "ghost"]}


def tasks_with(kind, findings):
    return {finding.task_id for finding in findings if finding.kind == kind}


def test_each_planted_defect_is_found_and_nothing_else():
    assert {(finding.kind, finding.task_id, finding.tool) for finding in check_domain(Flawed())} == {
        ("idle_pass", "idle", None),
        ("failing_read", "bad-read", "look"),
        ("failing_write", "bad-write", "light"),
        ("failing_write", "typo", "lihgt"),
        ("broken_task", "unsolved", None),
        ("broken_task", "no-start", None),
        ("broken_task", "ghost", None),
        ("nondeterministic", None, "stamp"),
        ("nondeterministic", None, "clock"),
        ("untested", None, "fussy"),
        ("shared_write", None, None),
    }


@pytest.mark.usefixtures("shared")
def test_retail_2026_has_two_failing_writes_apart_from_its_failing_reads():
    findings = check_domain(registry.get("retail", "2026"))
    assert tasks_with("failing_write", findings) == {"64", "105"}
    assert len(tasks_with("failing_read", findings)) == 13


@pytest.mark.usefixtures("shared")
def test_airline_2026_has_23_idle_passes(capsys):
    assert command.run(Namespace(name="airline", edition="2026", json=True)) == 1
    report = json.loads(capsys.readouterr().out)
    assert (report["tasks"], report["problems"]) == (50, 23)
    assert [finding["kind"] for finding in report["findings"]] == ["idle_pass"] * 23


def test_telecom_is_clean(capsys):
    assert command.run(Namespace(name="telecom", edition=None, json=False)) == 0
    assert "2,285 tasks, no problems" in capsys.readouterr().out


def test_the_report_names_each_task(capsys):
    assert command.run(Namespace(name="airline", edition="2025", json=False)) == 1
    assert "  task 0: an agent that does nothing passes\n" in capsys.readouterr().out


def test_an_unknown_domain_is_a_plain_error():
    with pytest.raises(CommandError, match="no domain 'zoo'"):
        command.run(Namespace(name="zoo", edition=None, json=False))
