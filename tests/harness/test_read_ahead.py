"""Trials that a child process decodes are those that this one would."""

import json
import os
import signal
import sys

import pytest

from harness.results import formats
from harness.results.formats import read_ahead as ahead
from harness.results.formats import shelving, unpacking
from harness.results.limits import LimitError
from harness.results.trajectory import Trajectory
from tests import scripted, spoken

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="Only Linux forks."),
    # Other tests leave threads, whose locks these children never take.
    pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning"),
]


@pytest.fixture(autouse=True)
def always_forking(monkeypatch):
    monkeypatch.setattr(ahead, "FEWEST_TRIALS", 1)
    monkeypatch.setattr(ahead, "_has_a_core_to_fork_on", lambda: True)


def signed(index):
    return Trajectory(task_id="0", trial=index, ending="user_stop", seed=os.getpid())


@pytest.mark.parametrize("is_voice", [False, True])
@pytest.mark.parametrize("is_large", [False, True])
def test_a_run_reads_the_same(is_voice, is_large, tmp_path, monkeypatch):
    run = scripted.whole_run(trials=2, fails=lambda index, _: index == 3)
    run = spoken.as_voice(run) if is_voice else run
    run["simulations"][1]["termination_reason"] = None
    for trial in run["simulations"][::3]:
        del trial["trial"]
    if is_large:
        monkeypatch.setattr(unpacking, "SMALL_BYTES", 100)
        monkeypatch.setattr(shelving, "_SHORTEST_SHELVED", 1)
    (path := tmp_path / "run.json").write_text(json.dumps(run))
    [plain], [forked] = formats.read(path), formats.read(path)
    forked.trials.use_second_core()
    assert list(forked.trials) == list(plain.trials) == forked.trials[:]


def test_what_a_dead_child_did_not_send_is_read_here():
    parent = os.getpid()

    def read(index):
        if index == 3 and os.getpid() != parent:
            os.kill(os.getpid(), signal.SIGKILL)
        return signed(index)

    found = [(each.trial, each.seed == parent) for each in ahead.read_ahead(read, 5)]
    assert found == [(0, False), (1, False), (2, False), (3, True), (4, True)]


def test_an_error_is_raised_here_at_its_own_trial(capfd):
    def read(index):
        if index == 1:
            raise LimitError("Too long.")
        return signed(index)

    trials = ahead.read_ahead(read, 3)
    assert next(trials).trial == 0
    with pytest.raises(LimitError, match="Too long"):
        next(trials)
    assert capfd.readouterr() == ("", "")


def test_a_pass_that_is_given_up_leaves_no_child():
    trials = ahead.read_ahead(signed, 10**9)
    child = next(trials).seed
    trials.close()
    with pytest.raises(ProcessLookupError):
        os.kill(child, 0)


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
def test_a_pass_ends_quietly_where_the_system_reaps_children():
    before = signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    try:
        trials = ahead.read_ahead(signed, 3)
        assert [next(trials).trial for _ in range(3)] == [0, 1, 2]
        del trials
    finally:
        signal.signal(signal.SIGCHLD, before)
