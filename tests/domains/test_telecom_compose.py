"""The composer, and the `generate_tasks` command."""

import json
from argparse import ArgumentParser
from collections import Counter

import msgspec
import pytest

from domains.environment import Environment
from domains.tasks import Action, decode_tasks
from domains.telecom import MANUAL, compose
from domains.telecom.issues import Recipe
from domains.telecom.proof import ProofError, prove
from harness.commands import CommandError, generate_tasks


def problems(task_ids):
    return {Recipe.parse(task_id).problem for task_id in task_ids}


def mix(tasks):
    return Counter(MANUAL.facets(task)[1:] for task in tasks)


def command(*argv):
    parser = ArgumentParser()
    generate_tasks.add_arguments(parser)
    return generate_tasks.run(parser.parse_args(map(str, argv)))


def test_without_variation_it_rebuilds_the_official_tasks():
    def plain(task):
        record = msgspec.to_builtins(task)
        for assertion in record["evaluation_criteria"]["env_assertions"]:
            del assertion["message"]
        return json.dumps(record)

    rebuilt = compose.rebuild_official()
    assert [task.id for task in rebuilt] == list(MANUAL.tasks)
    assert [task.id for task in rebuilt if plain(task) != plain(MANUAL.tasks[task.id])] == []


def test_a_seed_fixes_the_tasks():
    assert compose.generate(1, 5) == compose.generate(1, 5)
    assert compose.generate(1, 5) != compose.generate(-1, 5)


def test_fresh_tasks_are_distinct_spread_out_and_not_in_the_base_split():
    tasks = compose.generate(7, 45)
    ids = [task.id for task in tasks]
    assert len(problems(ids)) == 45
    assert not problems(ids) & problems(MANUAL.splits["base"])
    assert not set(ids) & set(MANUAL.tasks)
    assert set(Counter(MANUAL.facets(task).issue for task in tasks).values()) == {15}
    assert {MANUAL.facets(task).persona for task in tasks} == {"None", "Easy", "Hard"}


def test_filters():
    tasks = compose.generate(2, 12, issues=["mms_issue"], fault_counts=[3, 8], personas=["Hard"])
    assert set(mix(tasks)) == {("Hard", "mms_issue", 3), ("Hard", "mms_issue", 8)}
    assert all(len(MANUAL.faults(task)) == MANUAL.facets(task).subtasks for task in tasks)
    assert all(task.user_scenario.persona for task in tasks)


def test_every_possible_task_can_be_had_once():
    tasks = compose.generate(0, 18, issues=["service_issue"], fault_counts=[1], vary=False)
    assert len({task.id for task in tasks}) == 18
    assert sum("ACTION" in task.basis for task in tasks) == 6


def test_nothing_of_the_official_customer_is_left():
    tasks = compose.generate(3, 30)
    for memorable in ("John Smith", "john.smith", "555-123-2002", '"C1001"', '"L1002"', "B1234321", '"B1003"'):
        assert memorable not in msgspec.json.encode(tasks).decode()
    plans, places = set(), set()
    for task in tasks:
        env = Environment.for_task(MANUAL, task)
        caller = env.state["phone", "surroundings"]
        for text in (task.ticket, str(task.user_scenario)):
            assert caller["name"] in text
            assert caller["phone_number"] in text
        assert env.call("assistant", "get_customer_by_id", {"customer_id": "C1001"}).error
        found = env.call("assistant", "get_customer_by_phone", {"phone_number": caller["phone_number"]})
        customer = json.loads(found.output)
        assert customer["full_name"] == caller["name"]
        for place, line in enumerate(env.state["lines", each] for each in customer["line_ids"]):
            if line["phone_number"] == caller["phone_number"]:
                plans.add(line["plan_id"])
                places.add(place)
        bills = [env.state["bills", each] for each in customer["bill_ids"]]
        assert all(bill["total_due"] == sum(item["amount"] for item in bill["line_items"]) for bill in bills)
    assert len(plans) == len(places) == 3


@pytest.mark.parametrize("split", ["base", "test", "small"])
def test_a_fresh_set_has_a_splits_mix(split):
    tasks = compose.generate_like(5, split)
    assert mix(tasks) == mix(MANUAL.tasks[task_id] for task_id in MANUAL.splits[split])
    assert not {task.id.partition("[VARIANT")[0] for task in tasks} & set(MANUAL.splits["base"])
    reused = problems(task.id for task in tasks) & problems(MANUAL.splits["base"])
    assert all(
        issue == "service_issue" or (issue, len(faults)) == ("mobile_data_issue", 7) for issue, *faults in reused
    )


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        ({"count": 0}, "at least 1"),
        ({"count": 10**9}, "only 6,513 tasks"),
        ({"count": 1, "issues": ["billing"]}, "no issue type 'billing'"),
        ({"count": 1, "personas": ["Rude"]}, "Choose from None, Easy or Hard"),
        ({"count": 1, "issues": ["service_issue"], "fault_counts": [5]}, "They have 1, 2 or 3"),
    ],
)
def test_impossible_requests_say_why(request_, message):
    with pytest.raises(compose.RequestError, match=message):
        compose.generate(1, **request_)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda task: task.start.initialization_actions.pop(), "does not start with data_mode_off"),
        (lambda task: task.actions.append(Action(requestor="user", name="reboot_device")), "solved after 1 of its 2"),
        (lambda task: task.actions.insert(0, Action(name="resume_line")), "fails at resume_line"),
        (lambda task: task.actions.clear(), "does not meet its assertions"),
    ],
)
def test_the_proof_rejects_a_spoiled_task(spoil, message):
    task = compose.compose(Recipe.parse("[mobile_data_issue]data_mode_off[PERSONA:None]"))
    spoil(task)
    with pytest.raises(ProofError, match=message):
        prove(MANUAL, task, working=task.criteria.env_assertions)


def test_the_command_writes_a_task_file(tmp_path, capsys):
    out = tmp_path / "tasks.json"
    assert command("--seed", 4, "--count", 3, "--faults", 2, "--out", out) == 0
    assert decode_tasks(out.read_bytes()) == compose.generate(4, 3, fault_counts=[2])
    assert "3 proved tasks" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("argv", "name", "message"),
    [
        (["--like", "nowhere"], "tasks.json", "no split 'nowhere'"),
        (["--like", "base", "--persona", "Hard"], "tasks.json", "sets the mix itself"),
        (["--count", 1], "absent/tasks.json", "Cannot write"),
    ],
)
def test_the_command_fails_plainly(tmp_path, argv, name, message):
    with pytest.raises(CommandError, match=message):
        command("--seed", 1, "--out", tmp_path / name, *argv)
    assert not list(tmp_path.iterdir())
