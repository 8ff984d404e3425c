"""`run_benchmark --agent MODULE:FUNCTION`, with a real worker, and the ways in which nobody else can name code."""

import json
import sys
from argparse import ArgumentParser

import pytest

import tauboard
from harness.live.plan import RunPlan
from harness.live.specs import ModelSpec, SpecError
from leaderboard import queues
from leaderboard.management import run_options
from leaderboard.models import Endpoint, Job, Run, SavedReply
from leaderboard.services.jobs import control, playing, starting
from tests import scripted
from tests.processes import Site
from tests.provider import Failure
from tests.site import sending
from tests.site.test_jobs import LIMITS, RUN, START, models, provider, start, work  # noqa: F401

AGENT = """
import json, os, urllib.request

def play(episode):
    if os.path.exists("broken") or "case 2." in episode.messages[2]["content"]:
        raise KeyError("private words")
    while not episode.done:
        body = json.dumps({"model": "agent", "messages": episode.messages}).encode()
        with urllib.request.urlopen(URL + "/chat/completions", body) as response:
            episode.step(json.load(response))
"""


@pytest.fixture
def project(tmp_path, monkeypatch, provider):  # noqa: F811
    folder = tmp_path / "project"
    (folder / "my_scaffold").mkdir(parents=True)
    (folder / "my_scaffold" / "agents.py").write_text(f"URL = {provider.url!r}\n{AGENT}")
    monkeypatch.chdir(folder)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield folder
    for name in ("my_scaffold", "my_scaffold.agents"):
        sys.modules.pop(name, None)


def start_function(provider, queue=None, **options):  # noqa: F811
    specs = {
        "agent": ModelSpec(name="my-model", function="my_scaffold.agents:play"),
        "user": ModelSpec(name="openai/user", base_url=provider.url, keyless=True, retries=0),
    }
    return starting.start_run(
        Job(concurrency=1, queue=queue or queues.new_private_queue()),
        RunPlan(domain_name="airline", edition="2025", **options),
        specs,
        publish=True,
    )


@pytest.mark.database
def test_the_command_stops_a_broken_agent_and_resumes_it_once_mended(project, provider, tmp_path):  # noqa: F811
    flags = ["run_benchmark", "--domain=airline", "--edition=2025", "--num-tasks=12", *provider.flags[2:]]
    (project / "broken").touch()
    with Site(tmp_path / "home") as site:
        refused = site.run(*flags, "--agent=my_scaffold.agents:nothing", check=False)
        assert (refused.returncode, "cannot be imported" in refused.stderr) == (2, True)
        stopped = site.run(*flags, "--agent=my_scaffold.agents:play", check=False)
        assert (stopped.returncode, "first 5 trials" in stopped.stderr) == (1, True), stopped.stderr
        (project / "broken").unlink()
        run_id = stopped.stdout.split()[1].rstrip(":")
        done = site.run("run_benchmark", "--resume", run_id, *provider.flags[3:], "--save-to=run.json")
    assert "raised in 1 trial" in done.stderr
    assert "KeyError: 'private words'" in done.stderr
    assert "custom_agent" in {each["code"] for each in tauboard.verify(project / "run.json")[0]["findings"]}
    saved = json.loads((project / "run.json").read_text())
    assert saved["info"]["agent_info"] == dict.fromkeys(["implementation", "llm"], "my_scaffold.agents:play") | {
        "llm_args": {}
    }
    assert [trial["reward_info"]["reward"] for trial in saved["simulations"]] == [1, 1, 0, *[1] * 9]


@pytest.mark.django_db(transaction=True)
def test_it_gets_the_signs_and_only_its_owner_and_staff_see_tracebacks(project, provider, client, admin_client):  # noqa: F811
    run = work(start_function(provider, num_tasks=20)).run
    assert (run.status, run.is_own_play, run.trial_count) == ("doubtful", False, 20)
    failed = run.trials.get(reward=0)
    assert "private words" in admin_client.get(run.get_absolute_url()).text
    assert "raised KeyError" in client.get(failed.get_absolute_url()).text
    owner, other = sending.Person("owner"), sending.Person("other")
    Run.objects.filter(pk=run.pk).update(owner=owner.user)
    assert "private words" in owner.page(run)
    addresses = [run.get_absolute_url(), f"/runs/{run.pk}/progress/", failed.get_absolute_url()]
    for address in (*addresses, f"/api/v1/runs/{run.pk}/", f"/api/v1/runs/{run.pk}/trials/"):
        for visitor in (client, other.browser):
            seen = visitor.get(address)
            assert (seen.status_code, "private words" in seen.text) == (200, False), address


@pytest.mark.django_db(transaction=True)
def test_a_trial_that_is_taken_up_again_is_not_given_replies_that_were_meant_for_other_words(project, provider):  # noqa: F811
    solver = provider.answer
    provider.answer = lambda each: (
        Failure(500) if each["model"] == "user" and len(each["messages"]) > 2 else solver(each)
    )
    job = start_function(provider, num_tasks=1)
    playing.play_trial(job.plays.get().pk)
    assert (Job.objects.get().state, SavedReply.objects.count()) == ("stopped", 1)
    provider.answer, provider.requests = solver, []
    control.resume(job, job.queue)
    assert work(job).run.pass_k == {"1": 1}
    assert [each["model"] for each in provider.requests] == ["user", "agent", "user"]


def test_the_flags_give_a_function_its_mode_and_the_standard_agent_its_instructions(tmp_path):
    def settings_of(*flags):
        parser = ArgumentParser()
        run_options.add_arguments(parser)
        options = vars(parser.parse_args(["--domain=telecom", *flags]))
        plan, _ = run_options.plan_of(options, print)
        return plan.settings(run_options.specs_of(options, plan))

    alone = settings_of("--agent=mine:play", "--user=dummy_user", "--agent-llm=my-model")
    assert (alone.mode, alone.agent, alone.agent_llm) == ("no-user", "mine:play", "my-model")
    (tmp_path / "prompt.txt").write_text("Be brief.\n")
    assert settings_of(f"--agent-prompt={tmp_path}/prompt.txt").agent_prompt == "Be brief."
    with pytest.raises(SpecError, match="prompt of its own"):
        settings_of(f"--agent-prompt={tmp_path}/prompt.txt", "--agent=react")


@pytest.mark.django_db(transaction=True)
def test_no_upload_form_rerun_or_api_call_names_code(project, provider, models, start, admin_client):  # noqa: F811
    code = "my_scaffold.agents:play"
    assert "Select a valid choice" in admin_client.post(START, RUN | LIMITS | models | {"agent": code}).text
    named = {"function": code, "agent": code, "stored_specs": json.dumps({"agent": {"name": "a", "function": code}})}
    Endpoint.objects.update(arguments={"function": code})
    jobs = [start(num_tasks=1, **named | {"agent": "llm_agent"})]
    assert admin_client.post(f"/admin/leaderboard/job/{jobs[0].pk}/change/", LIMITS | named).status_code == 302

    def naming_it(model):
        content = scripted.whole_run(model=model)
        for side in ("agent_info", "user_info"):
            content["info"][side] |= {"implementation": code, "function": code, "llm_args": {"function": code}}
        return sending.as_file(content)

    person = sending.Person("sender")
    person.submit(naming_it(code), **named)
    assert person.script.post("/api/v1/submissions/", named | {"file": naming_it("other")}).status_code == 201
    sending.work()
    for uploaded in Run.objects.filter(owner=person.user):
        jobs.append(start(f"/admin/leaderboard/job/rerun/run/{uploaded.pk}/", spot_check=1, **named))
    assert [(work(job).state, Job.objects.get(pk=job.pk).agent_function) for job in jobs] == [("done", "")] * 3

    stored = work(start_function(provider, queues.MODELS, num_tasks=1))
    assert (stored.state, "import no agent" in stored.reason) == ("stopped", True)
    assert "my_scaffold" not in sys.modules
