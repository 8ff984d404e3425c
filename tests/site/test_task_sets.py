"""Making task sets in the admin, and what a model's page says of fresh ones."""

import json
from argparse import ArgumentParser
from collections import Counter

import msgspec
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from domains import registry
from domains.tasks import decode_tasks
from domains.telecom import MANUAL, compose
from harness.live.specs import SpecError
from harness.results.formats.task_files import write_tasks
from leaderboard.management import run_options
from leaderboard.models import Run, StoredTask, TaskSet
from tests import scripted
from tests.site.boards import rows
from tests.site.task_sets import ADMIN, act, ask_for, make, played, refusal

AIRLINE = registry.get("airline", "2025")


def stated(key="22", domain=AIRLINE, **changes):
    return msgspec.to_builtins(domain.tasks[key]) | changes


def upload(content, encoding="utf-8", world="airline/2025"):
    data = content if isinstance(content, bytes) else json.dumps(content).encode(encoding)
    return {"file": SimpleUploadedFile("tasks.json", data), "world": world}


def test_a_generated_set_is_what_was_asked_for_and_has_a_board(admin_client, client):
    task_set = make(admin_client, "seed", seed=7, count=6, issues="mms_issue", fault_counts=[4, 5], personas="Hard")
    tasks = decode_tasks(admin_client.get("/api/v1/task-sets/own/download/").content)
    assert tasks == compose.generate(7, 6, issues=["mms_issue"], fault_counts=[4, 5], personas=["Hard"])
    assert task_set.source == "generate_tasks --seed 7 --count 6 --issue mms_issue --faults 4 5 --persona Hard"
    [board] = rows("boards", split="own")
    assert (board["tasks"], [each["pass_k"]["1"] for each in board["baselines"]]) == (6, [0, 1])
    [listed] = rows("task-sets")
    assert (listed["tasks"], listed["is_private"], listed["like_split"]) == (6, True, "")
    assert "Own tasks is this site’s own set" in client.get(listed["page"]).text
    start = admin_client.get(f"/admin/leaderboard/job/add/?task_set={task_set.pk}").text
    assert f'<option value="{task_set.pk}" selected>Own tasks' in start


def test_with_no_seed_each_set_is_new(admin_client):
    first, second = (make(admin_client, "seed", slug=slug, count=2) for slug in "ab")
    assert first.for_audit().tasks != second.for_audit().tasks


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({}, "either a split to match, or a number"),
        ({"like": "base", "count": 3}, "either a split to match, or a number"),
        ({"like": "base", "personas": "Hard"}, "sets the mix itself"),
        ({"count": 500, "issues": "service_issue"}, "tasks fit this request"),
        ({"count": 1, "slug": "Small"}, "names an official split"),
        ({"count": 1, "slug": "taken"}, "already exists"),
    ],
)
def test_a_request_that_cannot_be_met_says_why(admin_client, fields, message):
    TaskSet.objects.create(slug="taken")
    assert message in refusal(admin_client, "seed", **fields)


@pytest.mark.parametrize(("encoding", "wrap"), [("utf-16", list), ("utf-8-sig", lambda tasks: {"tasks": tasks})])
def test_an_upload_is_kept_as_it_came_with_warnings(admin_client, encoding, wrap):
    tasks = [stated(id="é"), stated("0")]
    page = ask_for(admin_client, "file", **upload(wrap(tasks), encoding))
    assert "In 1 task, an agent that does nothing passes: 0." in page.text
    assert admin_client.get("/api/v1/task-sets/own/download/").json() == tasks


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'[{"id": "1"', "cut short"),
        ({"id": "1"}, "not a tasks file"),
        ([], "this has 0"),
        ([{"id": "1"}] * 20_001, "the limit is 20,000"),
        ([stated(), stated()], "these are repeated: 22"),
        ([stated(), stated(id=5)], "got `int` at `$[1].id`"),
        ([stated(id="x" * 501)], "at most 500 characters"),
        ([stated(id="a\0")], "printable"),
        ([{"id": "1"}], "has no instructions"),
        ([stated(evaluation_criteria=None)], "no `evaluation_criteria`"),
        ([stated("0", registry.get("retail", "2025"))], "in airline: there is no assistant tool"),
        ([stated(initial_state={"initialization_actions": [{"env_type": "user", "func_name": "f"}]})], "function 'f'"),
        ([stated(initial_state={"message_history": [{"role": "user", "tool_calls": 3}]})], "history is damaged"),
        ([stated(evaluation_criteria={"env_assertions": [{"env_type": "user", "func_name": "g"}]})], "function 'g'"),
        ([{"id": str(number)} for number in range(25)], "And 15 more problems"),
    ],
)
def test_an_unfit_file_is_refused_with_the_reason(admin_client, content, message):
    assert message in refusal(admin_client, "file", **upload(content))


def planned(*flags):
    run_options.add_arguments(parser := ArgumentParser())
    return run_options.plan_of(vars(parser.parse_args(flags)), print)


def test_the_command_finds_a_set_by_its_slug_or_by_its_file(db, tmp_path):
    (file := tmp_path / "tasks.json").write_bytes(write_tasks(tasks := compose.generate(1, 2)))
    ways = [f"--tasks-file={file}", "--task-set=mine"], [f"--tasks-file={file}"], ["--task-set=mine"]
    for flags in ways:
        plan, task_set = planned(*flags)
        assert (plan.tasks, plan.domain, task_set) == (tasks, MANUAL, TaskSet.objects.get(slug="mine", is_private=True))
    with pytest.raises(SpecError, match="holds other tasks"):
        planned(*ways[0], "--domain=telecom-workflow")
    with pytest.raises(SpecError, match="is for telecom 2025"):
        planned("--task-set=mine", "--domain=airline")


@pytest.mark.parametrize(
    ("content", "flags", "message"),
    [
        ("{", [], "not valid JSON"),
        ('[{"id": "1"}]', [], "Give --domain"),
        ('[{"id": "1"}]', ["--domain=telecom"], "has no instructions"),
        ('[{"id": "1"}]', ["--domain=telecom", "--task-set=full"], "names an official split"),
        ("[]", ["--task-set=a/b"], "slug has up to 100"),
        ("[]", ["--tasks-file=absent.json"], "Cannot read"),
    ],
)
def test_the_command_refuses_an_unfit_file(db, tmp_path, content, flags, message):
    (file := tmp_path / "tasks.json").write_text(content)
    with pytest.raises(SpecError, match=message):
        planned(f"--tasks-file={file}", *flags)


def test_a_set_keeps_its_tasks_and_can_be_deleted_only_while_no_model_has_run(admin_client, store):
    task_set = make(admin_client, "seed", count=2)
    run = store(played(task_set), task_set=task_set)
    changes = {"name": "Renamed", "slug": "other", "count": 3, **upload([stated()])}
    assert admin_client.post(f"{ADMIN}{task_set.pk}/change/?from=file", changes).status_code == 302
    kept = TaskSet.objects.get()
    assert (kept.name, kept.slug, kept.for_audit()) == ("Renamed", "own", task_set.for_audit())
    assert "The runs on Renamed" in act(admin_client, "delete_selected", task_set, post="yes").text
    assert Run.objects.count() == 3
    run.delete()
    admin_client.post(f"{ADMIN}{task_set.pk}/delete/", {"post": "yes"})
    assert [model.objects.count() for model in (TaskSet, Run, StoredTask)] == [0, 0, 0]


def test_only_fresh_tasks_with_a_splits_mix_stand_beside_it(admin_client):
    fresh = msgspec.to_builtins(compose.generate_like(3, "test"))
    renamed = [stated(key, id=f"new-{key}") for key in AIRLINE.splits["test"]]
    files = [upload(fresh, world="telecom/2025"), upload(fresh[1:], world="telecom/2025"), upload(renamed)]
    sets = [make(admin_client, "file", slug=f"s{index}", **file) for index, file in enumerate(files)]
    assert [each.like_split for each in sets] == ["test", "", ""]


def test_a_models_page_sets_its_public_score_beside_its_fresh_one(admin_client, client, store):
    task_set = make(admin_client, "seed", seed=1, like="test")
    mixes = [task_set.for_audit().tasks, [MANUAL.tasks[key] for key in MANUAL.splits["test"]]]
    assert len({frozenset(Counter(MANUAL.facets(task)[1:] for task in mix).items()) for mix in mixes}) == 1
    fresh = store(played(task_set, lambda index, _: index < 20), task_set=task_set)
    page, api = fresh.model.get_absolute_url(), f"models/{fresh.model.slug}/fresh"
    [row] = rows(api)
    assert (row["fresh"]["id"], row["public"], row["difference"], row["interval"]) == (fresh.pk, None, None, None)
    assert "no public run" in client.get(page).text

    unlike = store(scripted.whole_run("telecom-workflow", user_model="another-user"))
    [row] = rows(api)
    assert row["public"]["id"] == unlike.pk
    assert [tuple(each.values()) for each in row["differences"]] == [
        ("user simulator", "another-user", "scripted-user"),
        ("policy", "telecom-workflow", "telecom"),
    ]
    assert "settings differ" in client.get(page).text

    alike = store(scripted.whole_run("telecom", fails=lambda index, _: index < 4))
    store(scripted.whole_run("telecom", user_model="a-third-user"))
    store(scripted.whole_run("telecom"), public=False)
    [row] = rows(api)
    assert (row["public"]["id"], row["differences"]) == (alike.pk, [])
    # 20 of 40 less 36 of 40, from Wilson's intervals of 35.2 to 64.8 and 76.9 to 96.0.
    assert [row["difference"], *row["interval"]] == pytest.approx([-0.4, -0.5598, -0.2027], abs=1e-3)
    assert '<b>−40.0</b> <small class="interval">−56.0 to −20.3' in client.get(page).text
    assert "lower on fresh tasks" in client.get(page).text
    assert rows(api, k=2) == []
