"""The command, the form and the plan agree on each run option."""

from argparse import ArgumentError, ArgumentParser

import pytest

from harness.live.options import PlayOptions, RunLimits
from harness.live.plan import RunPlan
from harness.live.specs import ModelSpec, SpecError
from leaderboard.forms.jobs import StartForm
from leaderboard.management import run_options

NUMBERS = [
    (group, name) for group in (PlayOptions, RunLimits) for name, each in group.declared().items() if each.bounds
]


def parsed(*flags):
    parser = ArgumentParser(exit_on_error=False)
    run_options.add_arguments(parser)
    return vars(parser.parse_args(flags))


@pytest.mark.parametrize(("group", "name"), NUMBERS)
def test_a_number_has_the_same_bounds_everywhere(db, group, name):
    option = group.declared()[name]
    flag, (low, high) = f"--{option.keyword.replace('_', '-')}", option.bounds
    for value in (low, high):
        assert getattr(group.from_keywords(parsed(f"{flag}={value}")), name) == value
        assert name not in StartForm({name: value}).errors
    for value in (low - 1, high + 1, float("nan"), "many"):
        with pytest.raises(ArgumentError, match="give a"):
            parsed(f"{flag}={value}")
        with pytest.raises(SpecError, match=f"For {option.keyword}, give a"):
            group(**{name: value})
        assert name in StartForm({name: value}).errors


@pytest.mark.parametrize("given", [{"agent": "mine"}, {"task_ids": "12"}, {"trials": True}, {"trials": None}])
def test_a_value_of_the_wrong_kind_is_refused(given):
    with pytest.raises(SpecError, match="give"):
        PlayOptions(**given)


def test_flags_reach_the_settings_that_a_run_records():
    flags = ["--edition=2025", "--num-trials=3", "--max-steps=9", "--seed=0", "--agent=act", "--task-ids", "4", "2"]
    plan = RunPlan.from_keywords(parsed(*flags), domain_name="airline")
    settings = plan.settings({"agent": ModelSpec(name="scripted-agent"), "user": ModelSpec(name="scripted-user")})
    assert (settings.num_trials, settings.max_steps, settings.max_errors, settings.seed) == (3, 9, 10, 0)
    assert (settings.agent, [task.id for task in plan.tasks]) == ("act", ["2", "4"])


@pytest.mark.parametrize(
    ("flags", "instead"),
    [
        (["--audio-native"], "tau2 run"),
        (["--retrieval-config-kwargs", "{}"], "tau2 run"),
        (["--reasoning-effort=high"], "--agent-llm-args"),
        (["--verbose-logs"], "--log-level"),
    ],
)
def test_a_flag_of_the_references_that_is_lacking_is_refused_by_name(flags, instead):
    with pytest.raises(ArgumentError, match=f"{flags[0].partition('=')[0]}: Tauboard does not have it.*{instead}"):
        parsed("--domain=airline", *flags)


def test_the_references_task_sets_are_splits():
    def split(domain, name, *flags):
        return run_options.plan_of(parsed("-d", domain, "--task-set-name", name, *flags), print)[0].split

    assert split("telecom-workflow", "telecom_small") == "small"
    assert (split("telecom-workflow", "telecom"), split("retail", "retail", "--task-split-name=test")) == (
        "base",
        "test",
    )
    for refused in [("airline", "retail"), ("telecom", "telecom_full", "--task-split-name=test")]:
        with pytest.raises(SpecError, match="--task-split-name"):
            split(*refused)
