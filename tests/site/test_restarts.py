"""Restarts in a job, whose saved replies must lead a resumed trial along the same way."""

from itertools import count

import pytest

from leaderboard.services.jobs import control
from tests.provider import CALL_COST, Failure, says
from tests.site.test_jobs import models, provider, start, work  # noqa: F401

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def failing(start, provider):  # noqa: F811
    def failing(role, bad, times, **fields):
        solver, asked = provider.answer, count()
        provider.answer = lambda each: bad if each["model"] == role and next(asked) < times else solver(each)
        return work(start(task_ids="2", retry_delay=0, publish="on", **fields))

    failing.requests = provider.requests
    return failing


def test_a_user_that_keeps_failing_leaves_the_run_unscored_and_a_resumed_one_tries_afresh(failing, client):
    job = failing("user", says(""), 12 + 3)
    assert (job.state, job.run.status, job.run.pass_k, job.restarts) == ("stopped", "incomplete", {}, 3)
    assert "the user's fault and not the agent's" in job.reason
    page = client.get(job.run.get_absolute_url()).text
    assert "3 restarts of a trial" in page
    assert "The user’s model gave no usable reply" in page
    control.resume(job)
    job = work(job)
    assert (job.run.pass_k, job.restarts) == ({"1": 1}, 4)
    assert job.spent == pytest.approx(len(failing.requests) * CALL_COST)
    assert "The lost replies cost $0.0165" in client.get(job.run.get_absolute_url()).text
    assert client.get(job.run.trials.get().get_absolute_url()).text.count("gave an empty reply") == 4


def test_a_trial_that_is_stopped_between_restarts_repeats_no_call_and_gains_no_restart(failing, provider):  # noqa: F811
    solver, asked = provider.answer, count()
    # The user's first call after the restart stops the run.
    provider.answer = lambda each: Failure(401) if next(asked) == 1 else solver(each)
    job = failing("agent", Failure(403, "It requires moderation."), 1000)
    assert (job.state, job.restarts) == ("stopped", 1)
    control.resume(job)
    job = work(job)
    assert (job.state, job.run.pass_k, job.restarts, len(failing.requests) - 1) == ("done", {"1": 0}, 3, 4 * 4)
    assert "kept refusing 1 of 1 trial" in job.run.findings.get(code="provider_refused").message
    assert "provider kept refusing" in job.run.trials.get().explanation
