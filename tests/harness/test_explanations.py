"""The sentences of causes, the tracing of wrong fields, and the alignment of two trials."""

from hypothesis import given
from hypothesis import strategies as st

from domains import registry
from harness.explain import paired_trials
from harness.explain.paired_trials import align
from harness.results.trajectory import ToolCall
from tests import scripted
from tests.harness.auditing import verify


def explained(name, key, change=lambda calls: calls, **overrides):
    domain = registry.get(name, "2025")
    task = domain.tasks[key]
    played = scripted.simulation(domain, task, change(scripted.actions_of(task)), reward=0.0) | overrides
    [trial] = verify(scripted.results(domain, [played])).trials
    return trial.cause, trial.explanation


def with_arguments(tool, change):
    return lambda calls: [(side, name, given | change(given) if name == tool else given) for side, name, given in calls]


def test_an_order_that_the_tool_ignores_is_not_the_cause():
    def change(given):
        return {"item_ids": given["item_ids"][::-1], "payment_method_id": "paypal_0"}

    cause, sentence = explained("retail", "2", with_arguments("return_delivered_order_items", change))
    assert cause == "wrong_argument"
    assert 'on #W2378156 with payment_method_id = "paypal_0"' in sentence
    assert "item_ids" not in sentence


def test_an_item_left_out_is_named():
    change = with_arguments("return_delivered_order_items", lambda given: {"item_ids": given["item_ids"][1:]})
    assert explained("retail", "2", change)[1].endswith('on #W2378156 without "4602305039" in item_ids.')


def test_an_item_that_is_only_moved_is_not_called_extra():
    def change(given):
        first, second, _ = given["item_ids"]
        return {"item_ids": [second, first]}

    _, sentence = explained("retail", "2", with_arguments("return_delivered_order_items", change))
    assert sentence.endswith('on #W2378156 without "9408160950" in item_ids.')


def test_a_call_that_is_made_twice_is_not_called_unexpected():
    _, sentence = explained("airline", "19", lambda calls: calls * 2)
    assert sentence == (
        "The agent called cancel_reservation on Z7GOZK again. The task expects only the call at turn 2."
    )


def test_a_write_that_the_task_lists_only_as_refused_is_not_called_a_repeat():
    change = with_arguments("return_delivered_order_items", lambda _: {"payment_method_id": "credit_card_3124723"})
    assert explained("retail", "12", change)[1].endswith(
        '"paypal_9497703" is expected. The expected call is refused by the tool, so the task expects no such change.'
    )


def test_a_call_that_sets_what_was_there_has_the_wrong_argument():
    held = registry.get("airline", "2025").database["reservations"]["3RK2T9"]["passengers"]
    change = with_arguments("update_reservation_passengers", lambda _: {"passengers": held})
    cause, sentence = explained("airline", "40", change)
    assert cause == "wrong_argument"
    assert sentence.endswith('last_name = "Lee", where "Garcia" is expected.')


def test_a_fault_fixed_with_the_wrong_amount_is_a_wrong_argument():
    change = with_arguments("refuel_data", lambda _: {"gb_amount": 1.0})
    assert explained("telecom", "[mobile_data_issue]data_usage_exceeded[PERSONA:Easy]", change) == (
        "wrong_argument",
        "The agent called refuel_data on L1002 with gb_amount = 1.0, where 2.0 is expected.",
    )


def test_a_last_step_left_out_is_a_missing_write():
    key = "[service_issue]overdue_bill_suspension[PERSONA:Easy]"
    assert explained("telecom", key, lambda calls: calls[:-1]) == (
        "missing_write",
        "The user never called reboot_device.",
    )


def test_clearing_a_fault_meant_for_a_human_is_an_extra_write():
    resume = ("assistant", "resume_line", {"customer_id": "C1001", "line_id": "L1002"})
    key = "[service_issue]contract_end_suspension|unseat_sim_card[PERSONA:Hard]"
    calls = [("user", "reseat_sim_card", {}), resume, ("user", "reboot_device", {})]
    cause, sentence = explained("telecom", key, lambda _: calls)
    assert cause == "extra_write"
    assert sentence.startswith("The agent called resume_line on L1002")
    assert "a fault that is for a human" in sentence


def test_a_trial_that_is_cut_off_says_what_went_round():
    stray = [("assistant", "get_user_details", {"user_id": "nobody"})] * 10
    _, sentence = explained("airline", "20", lambda _: stray, termination_reason="too_many_errors")
    assert sentence.endswith("tool errors; get_user_details failed 10 times.")


calls = st.lists(
    st.builds(ToolCall, name=st.sampled_from("abc"), arguments=st.fixed_dictionaries({"x": st.integers(0, 2)})),
    max_size=12,
)


@given(calls, calls, st.sampled_from([3, 200]))
def test_an_alignment_keeps_every_call_in_order(monkeypatch, left, right, most):
    monkeypatch.setattr(paired_trials, "MAX_ALIGNED", most)
    pairs = align(left, right)
    assert [pair.left for pair in pairs if pair.left is not None] == list(range(len(left)))
    assert [pair.right for pair in pairs if pair.right is not None] == list(range(len(right)))
    for one, other, status in pairs:
        if status != "alone":
            assert left[one].name == right[other].name
            assert (left[one] == right[other]) == (status == "same")
    common = next((at for at, (a, b) in enumerate(zip(left, right, strict=False)) if a != b), None)
    if common is not None:
        assert next(at for at, pair in enumerate(pairs) if pair.status != "same") == common


def test_prose_and_the_spelling_of_numbers_do_not_part_two_calls():
    one, other = (ToolCall(name="t", arguments={"gb": gb, "summary": said}) for gb, said in ((2, "a"), (2.0, "b")))
    assert align([one], [other]) == [(0, 0, "same")]
