"""Web and worker processes that share only PostgreSQL, Redis and an S3 bucket."""

import threading
from contextlib import ExitStack
from functools import partial

import pytest
import requests

from domains import registry
from tests.processes import Site, wait_for
from tests.provider import Provider, Solver
from tests.system.sender import Sender, is_healthy


@pytest.fixture
def bucket(monkeypatch):
    import boto3
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    variables = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.get_host_and_port()[1]}",
        "AWS_ACCESS_KEY_ID": "scripted",
        "AWS_SECRET_ACCESS_KEY": "scripted",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    yield boto3.Session().resource("s3").create_bucket(Bucket="uploads")
    server.stop()


@pytest.fixture
def machine(tmp_path, postgres, broker, bucket):
    shared = {"DATABASE_URL": postgres.started_url, "CELERY_BROKER_URL": broker.url, "TAUBOARD_S3_BUCKET": bucket.name}
    shared["TAUBOARD_SECRET_KEY"] = "the same on every machine"
    with ExitStack() as stack:
        yield lambda name, **own: stack.enter_context(Site(tmp_path / name, **shared | own))


def test_an_upload_is_verified_on_another_machine(machine, bucket, small_run):
    web = machine("web").serve("--no-worker")
    sender = Sender(web)
    submission = sender.send(small_run)
    assert [each.size for each in bucket.objects.all()] == [len(small_run)]
    assert requests.get(f"{web.url}/health/").status_code == 503
    machine("worker").start("worker")
    assert sender.outcome(submission) == ("done", [("verified", 0.75)])
    wait_for(lambda: is_healthy(web) and not list(bucket.objects.all()))


def test_one_benchmark_is_played_across_two_workers(machine, postgres):
    # On a busy machine, a late heartbeat must not look like a dead worker.
    machine = partial(machine, DATABASE_URL=postgres.url, TAUBOARD_LEASE_SECONDS="60")
    airline = registry.get("airline", "2025")
    solver = Solver([airline.tasks[key] for key in airline.splits["test"]], idle_on=["8"])
    both_have_called = threading.Event()

    def answer(request):
        if len(provider.keys) == 2:
            both_have_called.set()
        both_have_called.wait(120)
        return solver(request)

    with Provider(answer) as provider:
        operator = machine("operator")
        for name in ("one", "two"):
            machine(name, OPENAI_API_KEY=name, OPENAI_API_BASE=provider.url).start("worker", "--queue=models")
        # One mark for the bucket's variables, and one for each worker's key.
        operator.wait_until("Heartbeat.objects.filter(queue__startswith='keys').count() == 3")
        operator.run(
            *("run_benchmark", "--domain=airline", "--edition=2025", "--task-split-name=test", "--num-trials=4"),
            *("--agent-llm=openai/agent", "--user-llm=openai/user", "--max-concurrency=80"),
        )
    assert provider.keys == {"one", "two"}
    summary = "run = Run.objects.get(); print(run.status, run.trials.count(), run.pass_k['4'])"
    assert operator.shell(summary) == "verified 80 0.95"
    replies = "print(sum(m.role != 'tool' for t in Transcript.objects.all() for m in t.trajectory.messages[1:]))"
    assert int(operator.shell(replies)) == len(provider.requests)
