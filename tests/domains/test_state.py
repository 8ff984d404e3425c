import inspect

import pytest
from hypothesis import given
from hypothesis import strategies as st

from domains import registry
from domains.changes import Change, changes_of, diff
from domains.environment import Environment
from domains.state import State, canonical

DESKS = [domain for name in ("airline", "retail") for domain in registry.editions(name)]
JUNK = st.none() | st.booleans() | st.integers() | st.text(max_size=3) | st.just([]) | st.just([{}]) | st.just({"a": 1})


def test_a_commit_reports_what_changed_and_leaves_earlier_versions_alone():
    base = {"rooms": {"1": {"guests": ["a"], "rate": 1}}}
    state = State(base)
    state.edit("rooms", "1")["guests"].append("b")
    first = state.commit()
    fork = state.fork()
    state.edit("rooms", "1")["rate"] = 1.0
    assert changes_of(state.commit()) == [Change(("rooms", "1", "rate"), 1, 1.0)]
    assert [(change.label, change.after) for change in changes_of(first)] == [("rooms.1.guests[1]", "b")]
    assert [edit.key for edit in fork.compare(state)] == ["1"]
    assert base == {"rooms": {"1": {"guests": ["a"], "rate": 1}}}
    state.edit("rooms", "1")
    assert state.commit() == []


def test_lists_are_aligned_by_element():
    changes = diff(["a", "b", "c", {"n": 1}], ["x", "a", "c", {"n": 2}])
    assert [(change.path, change.kind) for change in changes] == [
        ((0,), "added"),
        ((1,), "removed"),
        ((3, "n"), "changed"),
    ]


@pytest.mark.parametrize("domain", DESKS, ids=lambda domain: f"{domain.name}-{domain.edition}")
def test_no_trial_changes_the_shared_database_or_its_own_arguments(domain):
    before = canonical(domain.database)
    tasks = [task for task in registry.get(domain.name, "2025").tasks.values() if task.actions]
    written = []

    @given(st.data())
    def play(data):
        environment = Environment(domain)
        for action in data.draw(st.sampled_from(tasks)).actions * 2:
            arguments = dict(action.arguments)
            if action.name in domain.agent_tools.tools and data.draw(st.integers(0, 4)) == 4:
                names = list(inspect.signature(domain.agent_tools.tools[action.name].function).parameters)
                arguments[data.draw(st.sampled_from(names))] = data.draw(JUNK)
            given_as = canonical(arguments)
            written.extend(environment.call("assistant", action.name, arguments).edits)
            assert canonical(arguments) == given_as

    play()
    assert written
    assert canonical(domain.database) == before


@pytest.mark.parametrize(
    ("expression", "output"),
    [
        (" 2 * (3 + 4.5) / 7", "2.14"),
        ("-2 ** 2 + 7 // 2", "-1.0"),
        ("1 / 0", "Error: division by zero"),
        ("2 * x", "Error: Invalid characters in expression"),
        ("9 ** 9 ** 9", "Error: the result is too large"),
        ("(" * 3000, "Error: the expression is longer than 2000 characters"),
    ],
    ids=lambda value: value[:20],
)
def test_calculate(expression, output):
    assert Environment(DESKS[1]).call("assistant", "calculate", {"expression": expression}).output == output


def test_no_call_can_make_a_record_grow_without_bound():
    environment = Environment(DESKS[1])
    outcomes = [environment.call("assistant", "cancel_reservation", {"reservation_id": "EHGLP3"}) for _ in range(64)]
    assert [outcome.error for outcome in outcomes] == [False] * 10 + [True] * 54
    bags = {"reservation_id": "Z7GOZK", "total_baggages": "9" * 20_000, "nonfree_baggages": 0, "payment_id": "x"}
    assert "larger than" in environment.call("assistant", "update_reservation_baggages", bags).output
