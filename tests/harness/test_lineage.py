import msgspec

from domains import registry
from harness.audit.lineage import changes_between, counterpart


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
