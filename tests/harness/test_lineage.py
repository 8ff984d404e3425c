import re

import msgspec
import pytest

from domains import registry
from domains.tasks import Scenario
from harness.audit.auditor import Audit
from harness.audit.lineage import are_alike, changes_between, counterpart
from harness.audit.pairing import PlayedTasks, pair_tasks
from harness.results import formats


def test_only_what_affects_a_trial_is_a_change():
    task = registry.get("airline", "2025").tasks["3"]
    assert changes_between(task, msgspec.structs.replace(task, description=None)) == []
    criteria = msgspec.structs.replace(task.criteria, communicate_info=["5"])
    [change] = changes_between(task, msgspec.structs.replace(task, evaluation_criteria=criteria))
    assert (change.label, change.before, change.after) == ("facts[0]", "4", "5")


def test_the_2026_edition_corrects_27_airline_tasks(shared):
    old, new = registry.get("airline", "2025"), registry.get("airline", "2026")
    assert sum(bool(changes_between(task, counterpart(task, old, new))) for task in old.tasks.values()) == 27


def test_renumbered_tasks_are_found_by_their_words(shared):
    old, new = registry.get("airline", "2024"), registry.get("airline", "2025")
    found = {key: counterpart(task, old, new).id for key, task in old.tasks.items()}
    assert (found["0"], found["44"]) == ("20", "3")
    assert set(found.values()) == set(new.tasks)


@pytest.mark.parametrize(("name", "dropped"), [("airline", []), ("retail", ["93"])])
def test_each_later_task_has_one_forerunner_with_its_customer(shared, name, dropped):
    old, new = registry.get(name, "2024"), registry.get(name, "2025")
    found = {key: counterpart(task, old, new) for key, task in old.tasks.items()}
    assert [key for key, task in found.items() if task is None] == dropped
    assert sorted(task.id for task in found.values() if task) == sorted(new.tasks)

    def customer(task):
        return set(re.findall(r"[a-z]+_[a-z]+_?\d{4}|(?<![\w#$])\d{5}\b", str(task.user_scenario)))

    for key, later in found.items():
        if later:
            ours, theirs = customer(old.tasks[key]), customer(later)
            assert are_alike(old.tasks[key], later)
            assert ours & theirs or not (ours and theirs), key
            assert counterpart(later, new, old).id == key


def test_two_files_are_paired_with_no_database(shared):
    def played(name):
        audit = Audit(next(formats.read(shared / "results" / name)), None)
        return PlayedTasks.of(audit, audit.run())

    pairs = pair_tasks(played("airline-gpt-4.1-mini-5-tasks.json.gz"), played("v1-airline-act-grok-4-fast.json.gz"))
    assert pairs == {"0": "49", "1": "47", "2": "46", "3": "44", "4": "40"}


def test_a_task_of_ones_own_is_paired_by_its_contents_and_not_by_its_id():
    tasks = registry.get("airline", "2025").tasks
    official = PlayedTasks("airline", "2025", list(tasks))
    edited = msgspec.structs.replace(tasks["3"], ticket="Reworded.")
    made_up = msgspec.structs.replace(
        tasks["4"], user_scenario=Scenario(instructions="Hello"), evaluation_criteria=None
    )
    own = {"0": msgspec.structs.replace(tasks["7"], id="0"), "3": edited, "4": made_up}
    ours = PlayedTasks("airline", "2025", list(own), own)
    assert pair_tasks(ours, official) == {"0": "7", "3": "3"}
    assert pair_tasks(official, ours) == {"3": "3", "7": "0"}
    assert pair_tasks(ours, ours) == {"0": "0", "3": "3", "4": "4"}
    assert pair_tasks(official, PlayedTasks("retail", "2025", list(tasks))) == {}
