"""One file is one run, however it is packed and whatever fields the types gain; runs that differ stay apart."""

import copy
import json
from functools import partial
from importlib import import_module

import msgspec
import pytest
import zstandard
from django.apps import apps

from domains.tasks import Action, Criteria, Task
from harness.audit.trial_counts import transcript_digest
from harness.results.identity import RunDigest, tasks_digest
from harness.results.trajectory import JudgeVerdict, Message, Settings, ToolCall, Trajectory
from leaderboard.models import Run
from tests import scripted
from tests.fixtures.make_site import HERE, played
from tests.processes import Site

TASK = Task(id="1", evaluation_criteria=Criteria(actions=[Action(name="pay", arguments={"amount": 5})]))
CALL = ToolCall(id="c", name="pay", arguments={"amount": 5, "to": "a"})
TRIAL = Trajectory(
    task_id="1",
    trial=0,
    ending="user_stop",
    messages=[Message(role="assistant", calls=[CALL]), Message(role="tool", content="ok", call_id="c")],
    verdicts=[JudgeVerdict(met=True)],
)
RUN = [Settings(domain="shop"), [TASK], [TRIAL]]


def digest(settings, tasks, trials):
    running = RunDigest(settings, tasks)
    for trial in trials:
        running.add(trial)
    return running.hexdigest()


def grown(value, **new):
    """The value as a later release would hold it, with one more field in each of its types."""
    if isinstance(value, list):
        return [grown(item, **new) for item in value]
    if not isinstance(value, msgspec.Struct):
        return value
    kind = msgspec.defstruct("Grown", [("extra", dict, {})], bases=(type(value),), kw_only=True)
    return kind(**{name: grown(item, **new) for name, item in msgspec.structs.asdict(value).items()}, **new)


def test_the_digests_that_sites_have_stored_do_not_move():
    assert digest(*RUN) == "c219d13e302690b30daa66932e6d498156fe558d9a3fff554d00dc740e580050"
    assert tasks_digest("shop", TASK) == "a5d4b586e95ca730a2f88593aa9905777f92305e16ed70429b95caec7340ae5b"
    assert transcript_digest(TRIAL) == "eb06dab9e64d06f681ea4e490782dce3"


@pytest.mark.parametrize("new", [{}, {"extra": {"kept": 1}}])
def test_a_new_field_leaves_a_run_the_same(new):
    assert digest(*grown(RUN, **new)) == digest(*RUN)
    assert transcript_digest(grown(TRIAL, **new)) == transcript_digest(TRIAL)


def test_a_new_field_makes_another_version_of_a_task_only_where_it_is_set():
    assert tasks_digest(grown(TASK)) == tasks_digest(TASK) != tasks_digest(grown(TASK, extra={"kept": 1}))


@pytest.mark.parametrize(
    ("part", "field", "value"),
    [
        (lambda run: run[0], "agent_llm", "other"),
        (lambda run: run[0], "agent_args", {"temperature": 1}),
        (lambda run: run[0], "timestamp", "2026-01-01"),
        (lambda run: run[1][0].actions[0], "arguments", {"amount": 6}),
        (lambda run: run[2][0], "trial", 1),
        (lambda run: run[2][0], "claimed_reward", 1.0),
        (lambda run: run[2][0], "agent_cost", 0.5),
        (lambda run: run[2][0], "damage", "cut short"),
        (lambda run: run[2][0], "task", TASK),
        (lambda run: run[2][0].verdicts[0], "met", False),
        (lambda run: run[2][0].messages[1], "content", "no"),
        (lambda run: run[2][0].messages[0].calls[0], "arguments", {"amount": 5.0, "to": "a"}),
    ],
)
def test_runs_that_differ_stay_apart(part, field, value):
    changed = copy.deepcopy(RUN)
    setattr(part(changed), field, value)
    assert digest(*changed) != digest(*RUN)


def test_another_compressor_and_key_order_find_the_same_run(store, monkeypatch):
    content = scripted.whole_run()
    first = store(content)
    monkeypatch.setattr(zstandard, "compress", partial(zstandard.compress, level=1))
    assert store(json.loads(json.dumps(content, sort_keys=True))) == first


def test_a_file_that_had_become_two_runs_keeps_both_and_finds_the_first(store):
    content, runs = scripted.whole_run(), []
    for number in range(2):
        runs.append(store(content))
        Run.objects.filter(pk=runs[-1].pk).update(identity=f"import:{number}")
    import_module("leaderboard.migrations.0002_identify_runs_by_content").identify(apps, None)
    assert (store(content), Run.objects.count()) == (runs[0], 2)


SEND_AGAIN = """
from pathlib import Path
from domains import registry
from harness.results import formats
from leaderboard.services.boards.task_sets import holding
from leaderboard.services.runs.storing import audit_run, create_run
def send(name, **sender):
    [results] = formats.read(Path("{folder}") / name)
    audited = audit_run(results)
    is_known = all(StoredTask.objects.filter(digest=task.digest).exists() for task in audited.tasks)
    run, is_new = create_run(Run(**sender), audited)
    print(run.pk if not is_new else "new", is_known)
send("edited.json", origin="import")
send("submitted.json", origin="upload", owner=User.objects.get())
send("waiting.json", origin="upload", owner=User.objects.get())
stored = TaskSet.objects.get()
print(holding(registry.get("hotel"), stored.for_audit().tasks, "")[0] == stored)
"""


def test_the_files_of_a_format_1_site_find_their_runs_and_tasks(tmp_path, hotel_installed, monkeypatch):
    monkeypatch.syspath_prepend(hotel_installed)
    hotel = import_module("tauboard_hotel").HOTEL
    edited = played(hotel, "scripted-edited")
    edited["simulations"][0]["reward_info"]["reward"] = 0.0
    scripted.write(tmp_path / "edited.json", edited)
    scripted.write(tmp_path / "submitted.json", played(hotel, "scripted-submitted", solo=True))
    scripted.write(tmp_path / "waiting.json", played(hotel, "scripted-waiting"))
    with Site(tmp_path / "home", PYTHONPATH=str(hotel_installed), DATABASE_URL="") as site:
        site.run("restore", HERE / "site-format-1.zip")
        found = site.shell(SEND_AGAIN.format(folder=tmp_path))
    assert found.splitlines() == ["1 True", "3 True", "new True", "True"]
