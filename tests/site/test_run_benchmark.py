"""`run_benchmark` on real processes: Celery, LiteLLM and HTTP."""

import json
import random
import re
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from domains import registry
from domains.tasks import decode_tasks
from tests.processes import Site, wait_for
from tests.provider import PRICES, Failure, Gate, Provider, Solver, says
from tests.servers import Postgres, Redis, free_port

AIRLINE = registry.get("airline", "2025")
HOTEL = Path(__file__).parents[2] / "examples" / "hotel"
MODELS = ["--agent-llm=openai/agent", "--user-llm=openai/user"]
TEST_SPLIT = ["--domain=airline", "--edition=2025", "--task-split-name=test", *MODELS]
KEY = "plain-words-as-a-key"


@pytest.fixture(scope="module")
def shared_site(tmp_path_factory):
    with Site(tmp_path_factory.mktemp("home")) as site:
        yield site


@pytest.fixture
def site(shared_site):
    environment = dict(shared_site.environment)
    shared_site.log.write_text("")
    yield shared_site
    shared_site.environment = environment


def point(site, url):
    site.environment |= {"OPENAI_API_BASE": url, "OPENAI_API_KEY": KEY}


def verified(site, file):
    """Away from the site that played it, a scripted run is doubtful, and the command exits with 1."""
    return json.loads(site.run("verify", "--json", file, check=False).stdout)


def replies_in(file):
    simulations = json.loads(file.read_text())["simulations"]
    return sum(bool(message.get("usage")) for each in simulations for message in each["messages"])


def test_the_airline_tape_gives_its_recorded_score_and_verifies(shared, site, tmp_path):
    port = free_port()
    tape = [shared / "tools" / "tape_server.py", shared / "results" / "airline-claude-sonnet-4-5.json.gz"]
    with subprocess.Popen([sys.executable, *tape, f"--port={port}"], stdout=subprocess.PIPE) as server:
        try:
            server.stdout.readline()
            point(site, f"http://127.0.0.1:{port}/v1")
            flags = ["--domain=airline", "--edition=2025", "--max-concurrency=64", f"--save-to={tmp_path}/run.json"]
            done = site.run("run_benchmark", *flags, *MODELS, "--json", "--name=tape", "--tag=step=1")
        finally:
            server.kill()
    report = verified(site, tmp_path / "run.json")
    assert (report["status"], report["split"], report["pass_k"]) == ("verified", "base", {"1": 0.72})
    printed = json.loads(done.stdout)
    assert "pass^1 72.0%" in done.stderr
    assert (printed["name"], printed["tags"], printed["trials"]) == ("tape", {"step": "1"}, report["trials"])
    again = json.loads(site.run("run_benchmark", f"--resume={printed['id']}", "--json", "--custom").stdout)
    assert (again["status"], again["findings"][0]["code"], again["name"]) == ("nonstandard", "custom_agent", "tape")


@pytest.mark.database
def test_a_killed_worker_loses_only_the_calls_in_flight(site, tmp_path):
    gate, file = Gate(Solver(AIRLINE.tasks.values()), after=45), tmp_path / "run.json"
    with Provider(gate) as provider:
        point(site, provider.url)
        command = site.start("run_benchmark", *TEST_SPLIT, "--max-concurrency=6", f"--save-to={file}")
        wait_for(lambda: len(gate.held) == 6)
        assert provider.most_in_flight == 6
        [worker] = psutil.Process(command.pid).children()
        worker.kill()
        gate.opened.set()
        assert command.wait(120) == 0, site.log.read_text()
    report = verified(site, file)
    assert (report["status"], report["pass_k"], len(report["trials"])) == ("doubtful", {"1": 1}, 20)
    assert len(provider.requests) == replies_in(file) + 6


def test_the_worker_of_a_killed_command_finishes_the_run_and_leaves(site):
    gate = Gate(Solver(AIRLINE.tasks.values()), after=2)
    with Provider(gate) as provider:
        point(site, provider.url)
        command = site.start("run_benchmark", *TEST_SPLIT, "--num-tasks=2")
        wait_for(lambda: gate.held and "Run " in site.log.read_text())
        [worker] = psutil.Process(command.pid).children()
        command.kill()
        gate.opened.set()
        wait_for(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE)
    run = re.search(r"Run (\d+)", site.log.read_text())[1]
    assert "pass^1 100.0%" in site.run("run_benchmark", f"--resume={run}").stdout


@pytest.mark.database
def test_ctrl_c_keeps_the_calls_in_flight_and_no_key_is_ever_kept(site, tmp_path):
    gate, file = Gate(Solver(AIRLINE.tasks.values()), after=7), tmp_path / "run.json"
    with Provider(gate) as provider:
        arguments = json.dumps({"api_base": provider.url, "api_key": KEY} | PRICES)
        keys = [f"--agent-llm-args={arguments}", f"--user-llm-args={arguments}"]
        command = site.start("run_benchmark", *TEST_SPLIT, "--num-tasks=5", "--max-concurrency=3", "--budget=1", *keys)
        wait_for(lambda: len(gate.held) == 3)
        for process in (command, *psutil.Process(command.pid).children()):
            process.send_signal(signal.SIGINT)
        wait_for(lambda: "Pausing" in site.log.read_text())
        gate.opened.set()
        assert command.wait(60) == 130
        resume = f"--resume={re.search(r'--resume ([0-9]+)', site.log.read_text())[1]}"
        assert "give --agent-llm-args again" in site.run("run_benchmark", resume, check=False).stderr
        done = site.run("run_benchmark", resume, f"--save-to={file}", *keys)
    assert "pass^1 100.0%" in done.stdout
    assert (len(provider.requests), provider.keys) == (replies_in(file), {KEY})
    assert not any(KEY.encode() in each.read_bytes() for each in (file, *site.home.glob("*.*")))
    assert provider.url not in file.read_text()


def test_a_command_of_the_references_outlasts_a_failing_user_and_resumes_itself(site, tmp_path, monkeypatch):
    file = tmp_path / "run.json"
    command = ["run", *TEST_SPLIT, "--num-tasks=1", "--task-set-name=airline", "--max-retries=1", "--retry-delay=0"]
    command += ["--timeout=600", "--log-level=INFO", "--no-send-reasoning", f"--save-to={file}", "--auto-resume"]
    with Provider(lambda _: says(None) | {"finish_reason": "content_filter"}) as provider:
        (tmp_path / ".env").write_text(f"OPENAI_API_BASE={provider.url}\nOPENAI_API_KEY={KEY}\nDATABASE_URL=nowhere\n")
        monkeypatch.chdir(tmp_path)
        stopped = site.run(*command, check=False)
        assert (stopped.returncode, len(provider.requests), provider.keys) == (1, 6, {KEY}), stopped.stderr
        for words in ("starts again", "1 restart ·", "is incomplete", "the user's fault and not the agent's"):
            assert words in stopped.stderr
        assert "differs in: seed" in site.run(*command, "--seed=1", check=False).stderr
        provider.answer = Solver(AIRLINE.tasks.values())
        done = site.run(*command)
    assert done.stdout.partition(":")[0] == stopped.stdout.partition(":")[0]
    assert "pass^1 100.0%" in done.stdout
    assert len(provider.requests) == 6 + replies_in(file)
    [note] = [each["message"] for each in verified(site, file)["findings"] if each["code"] == "trials_restarted"]
    assert note in done.stdout
    assert "1 of 1 trial restarted: 1 time for the simulated user" in note
    assert json.loads(file.read_text())["info"]["send_reasoning"] is False


def test_a_plug_in_domain_runs_whole_while_a_third_of_calls_fail(site, tmp_path):
    # What installing the example leaves.
    installed = tmp_path / "tauboard_hotel-1.dist-info"
    installed.mkdir()
    (installed / "METADATA").write_text("Name: tauboard-hotel\nVersion: 1\n")
    (installed / "entry_points.txt").write_text("[tauboard.domains]\nhotel = tauboard_hotel:HOTEL\n")
    site.environment["PYTHONPATH"] = f"{tmp_path}:{HOTEL}"
    solver, luck = Solver(decode_tasks((HOTEL / "tauboard_hotel" / "tasks.json").read_bytes())), random.Random(1)
    failures = [Failure(500), Failure(503), Failure(429, headers=[("Retry-After", "0")])]
    file = tmp_path / "run.json"
    with Provider(lambda each: luck.choice(failures) if luck.random() < 0.3 else solver(each)) as provider:
        point(site, provider.url)
        site.run("run_benchmark", "--domain=hotel", *MODELS, "--max-concurrency=10", f"--save-to={file}")
    report = verified(site, file)
    assert (report["status"], report["domain"], report["pass_k"]) == ("verified", "hotel", {"1": 1})
    assert len(provider.requests) > len(provider.answered) == replies_in(file)
    tools = next(each["tools"] for each in provider.requests if "tools" in each)
    [book] = [each["function"] for each in tools if each["function"]["name"] == "book_room"]
    rate = book["parameters"]["properties"]["rate"]
    assert (book["description"], rate["enum"], rate["description"]) == (
        "Book one room.",
        ["flexible", "saver"],
        "The rate plan.",
    )


def test_a_sites_worker_is_used_only_if_it_has_the_commands_keys(site):
    def queue_of_a_run(*flags):
        site.run("run_benchmark", *TEST_SPLIT, "--num-tasks=1", *flags)
        return site.shell("job = Job.objects.first(); print(job.queue.partition('-')[0], job.run.is_public)")

    with Provider(Solver(AIRLINE.tasks.values())) as theirs, Provider(theirs.answer) as ours:
        point(site, theirs.url)
        # On a busy machine, a late heartbeat must not look like a dead worker.
        site.environment["TAUBOARD_LEASE_SECONDS"] = "60"
        worker = site.start("worker", "--queue=models")
        site.wait_until("Heartbeat.objects.exists()")
        assert queue_of_a_run("--publish") == "models True"
        point(site, ours.url)
        calls = len(theirs.requests)
        assert queue_of_a_run("--agent-llm=openai/gpt-4o") == "private False"
        assert len(theirs.requests) == len(ours.requests) == calls
        site.kill(worker)
        site.shell("Heartbeat.objects.all().delete()")


def test_a_run_is_private_until_it_is_published(site):
    with Provider(Solver(AIRLINE.tasks.values())) as provider:
        point(site, provider.url)
        said = site.run("run_benchmark", *TEST_SPLIT, "--num-tasks=1", "--agent-llm=openai/checkpoint-7").stdout
    seen = "print(Run.objects.first().is_public, LanguageModel.objects.filter(name='checkpoint-7').exists())"
    assert site.shell(seen) == "False False"
    site.run(*re.search(r"To publish it: tauboard (.+)", said)[1].split())
    assert site.shell(seen) == "True True"


def test_a_run_outlasts_its_database_and_its_broker(tmp_path):
    gate, file = Gate(Solver(AIRLINE.tasks.values()), after=30), tmp_path / "run.json"
    with (
        Postgres() as database,
        Redis() as broker,
        Provider(gate) as provider,
        Site(tmp_path / "home", DATABASE_URL=database.url, CELERY_BROKER_URL=broker.url) as site,
    ):
        point(site, provider.url)
        command = site.start("run_benchmark", *TEST_SPLIT, "--max-concurrency=4", f"--save-to={file}")
        wait_for(lambda: len(gate.held) == 4)
        database.crash()
        broker.crash()
        gate.opened.set()
        # Long enough for every lease to lapse.
        time.sleep(5)
        database.start()
        wait_for(lambda: "The broker did not take a message" in site.log.read_text())
        broker.start()
        assert command.wait(120) == 0, site.log.read_text()
        assert verified(site, file)["pass_k"] == {"1": 1}
    assert len(provider.requests) == replies_in(file)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--domain=nowhere"], "There is no domain 'nowhere'"),
        ([*TEST_SPLIT, "--budget=1"], "The price of openai/agent is unknown"),
        ([*TEST_SPLIT, "--save-to=/absent/run.json"], "Cannot write"),
        (["--resume=999"], "There is no run 999"),
        ([*TEST_SPLIT, "--task-ids=999"], "no such task in airline: 999"),
    ],
)
def test_what_cannot_work_is_refused_before_it_starts(site, flags, message):
    command = site.start("run_benchmark", *flags)
    process, workers = psutil.Process(command.pid), []
    while command.poll() is None:
        with suppress(psutil.NoSuchProcess):
            workers += [child for child in process.children() if "worker" in child.cmdline()]
        time.sleep(0.005)
    assert (command.returncode, workers) == (2, []), site.log.read_text()
    assert message in site.log.read_text()
