"""What is said of the real files' trials, checked against their raw JSON."""

import json
import re

import pytest

from harness.audit.gate import compare_files
from harness.report.from_file import stories_of
from harness.results import formats
from tests.harness.auditing import verify
from tests.harness.statements import Reading, raw_trials


@pytest.fixture(scope="module")
def runs(shared):
    """By file: its report, and each trial's report with its raw form."""
    reports = {path: verify(path) for path in sorted(shared.glob("results/*.json.gz"))}
    return {
        path.name.removesuffix(".json.gz"): (report, list(zip(report.trials, raw_trials(path), strict=True)))
        for path, report in reports.items()
    }


@pytest.fixture(scope="module")
def trials(runs):
    return [(name, trial, raw) for name, (_, pairs) in runs.items() for trial, raw in pairs]


def test_every_statement_on_every_failed_trial_is_true(trials):
    failed, untrue = [each for each in trials if each[1].explanation], []
    for name, trial, raw in failed:
        try:
            Reading(raw, trial.turn).check(trial.explanation)
        except AssertionError as error:
            untrue.append(f"{name}, task {trial.task_id}: {error} in {trial.explanation}")
    assert len(failed) > 500
    assert not untrue, "\n".join(untrue)


@pytest.mark.parametrize(
    ("name", "task", "now", "once"),
    [
        ("airline-claude-sonnet-4-5", "7", 'again, with cabin = "business"', "update_reservation_flights on XEHM4B"),
        ("airline-qwen2.5-7b", "7", "on XEHM4B too early", "cancel_reservation on XEHM4B"),
        ("v1-airline-act-grok-4-fast", "11", '= "certificate_8998287"', "book_reservation for ivan_muller_7015"),
    ],
)
def test_a_call_that_is_expected_is_not_said_to_be_unexpected(runs, name, task, now, once):
    trial, raw = next(pair for pair in runs[name][1] if pair[0].task_id == task)
    assert now in trial.explanation
    with pytest.raises(AssertionError, match="untrue"):
        Reading(raw, trial.turn).check(f"The agent called {once}, which the task does not expect.")


def test_a_field_is_credited_to_the_call_that_wrote_it(shared):
    [results] = formats.read(shared / "results/v1-airline-act-grok-4-fast.json.gz")
    story = next(each for each in stories_of(results) if each.report.task_id == "11")
    turns = {each.step.turn for each in story.verdict.differences if "HATHAU" in (each.change.after, *each.change.path)}
    assert turns == {22}


def test_the_user_is_blamed_only_for_leaving_on_an_offer_of_what_is_missing(trials):
    """These were read against their transcripts (model-labelled)."""
    flagged = sorted((name, trial.task_id[:15]) for name, trial, _ in trials if "early_stop" in trial.flags)
    tasks = {
        "airline-claude-sonnet-4-5": ["23"],
        "airline-deepseek-ironforge": ["23"],
        "airline-grok-4-fast-interrupted": ["40", "8"],
        "telecom-gpt-4.1": ["[service_issue]"] * 2,
        "v1-airline-act-grok-4-fast": ["0", "7"],
        "v1-airline-gpt-4o": ["45"],
        "v1-airline-grok-4-fast-2-trials": ["1", "2", "43", "7"],
        "v1-airline-react-grok-4-fast": ["0"],
    }
    assert flagged == [(name, task) for name, ids in tasks.items() for task in ids]


def test_violations_agree_with_what_the_transcripts_show(trials):
    for name, trial, raw in trials:
        turns = [each.turn for each in trial.violations if each.rule == "text_with_call"]
        answered = {call.turn for call in raw.calls if call.turn + 1 < len(raw.messages)}
        both = [
            turn
            for turn, each in enumerate(raw.messages)
            if each["role"] == "assistant" and each.get("tool_calls") and (each["content"] or "").strip()
        ]
        assert turns == ([] if "solo" in name else [turn for turn in both if turn in answered]), name
        for violation in (each for each in trial.violations if each.rule == "cancellation"):
            key = re.match(r"Cancelled (\w+)", violation.message)[1]
            [call] = [each for each in raw.made("cancel_reservation", key) if each.turn == violation.turn]
            held = json.loads(call.output)
            assert (held["insurance"], held["cabin"] == "business") == ("no", False)
            assert held["created_at"] < "2024-05-14T15"


def test_points_add_up_to_what_was_lost_and_clean_passes_are_passes(runs):
    for name, (report, _) in runs.items():
        assert sum(fix.points for fix in report.fixes) == pytest.approx(100 - 100 * report.pass_k[1], abs=1e-3), name
        assert report.clean_pass is None or report.clean_pass <= report.pass_k[1]
    report, pairs = runs["airline-gpt-4o"]
    assert report.clean_pass == sum(trial.reward == 1 and not trial.violations for trial, _ in pairs) / 50 < 0.46
    first = report.fixes[0]
    assert (first.group, first.trials, first.points) == ("cancel_reservation against the cancellation rule", 5, 10)


def test_the_groups_that_grew_and_shrank_add_up_to_the_gap(shared):
    report = compare_files(*(shared / f"results/airline-{name}.json.gz" for name in ("claude-sonnet-4-5", "gpt-4o")))
    assert sum(each.growth for each in report.groups) == pytest.approx(-100 * report.difference)
    assert (report.groups[0].base, report.groups[0].new) == (0, 10)
