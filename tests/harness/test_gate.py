import json
import zipfile

import numpy as np
import pytest
from markdown_it import MarkdownIt

import tauboard
from harness.audit.gate import compare_files
from harness.commands.gate_report import as_markdown
from harness.scoring.pass_k import Tally
from harness.scoring.power import POWER, smallest_drop
from harness.scoring.statistics import compare
from tauboard.cli import _run_standalone
from tests import scripted


@pytest.fixture
def command(capsys, tmp_path):
    """Runs a command on results given as values, and gives its exit code, output and errors."""

    def command(name, *arguments):
        paths = [
            scripted.write(tmp_path / f"{at}.json", each) if isinstance(each, dict) else each
            for at, each in enumerate(arguments)
        ]
        return _run_standalone(name, list(map(str, paths))), *capsys.readouterr()

    return command


def failing(*indices):
    return scripted.whole_run(fails=lambda index, trial: index in indices)


def test_only_a_drop_beyond_noise_fails_the_gate(command):
    base, worse = failing(19), failing(*range(9))
    code, out, _ = command("compare", base, worse, "--fail-on-regression", "--json")
    report = json.loads(out)
    assert (code, report["passed"], report["regressed"]) == (1, False, True)
    # McNemar's exact test, on 9 lost and 1 won.
    assert (report["difference"], report["p_value"]) == pytest.approx((-0.4, 2 * 11 / 1024))
    assert [each["task_id"] for each in report["lost"]] == [task["id"] for task in base["tasks"][:9]]
    assert [each["causes"] for each in (report["lost"][0], *report["won"])] == [{"limit_reached": 1}] * 2
    code, out, _ = command("compare", base, worse)
    assert code == 0
    assert all(words in out for words in ("Regression", "-40.0 points", "1/1 → 0/1  limit reached", "smallest drop"))
    for pair in (base, failing(0, 1, 2)), (worse, base), (base, base):
        assert command("compare", *pair, "--fail-on-regression")[0] == 0


def without_tasks(run):
    run["tasks"], run["simulations"] = run["tasks"][:10], run["simulations"][:10]


def crashed(run):
    for trial in run["simulations"][:5]:
        trial |= {"termination_reason": "infrastructure_error", "messages": [], "reward_info": None}


@pytest.mark.parametrize(
    ("side", "spoil", "words"),
    [
        (1, without_tasks, "lacks 10 tasks"),
        (1, lambda run: run["info"].update(num_trials=2), "new run is unfinished: it holds 20 of the 40"),
        (0, lambda run: run["simulations"].pop(), "base run is unfinished: it holds 19 of the 20"),
        (1, lambda run: run["simulations"][0]["reward_info"].update(reward=0.0), "new run is mismatched"),
        (0, crashed, "of the base's trials crashed"),
        (1, lambda run: run["info"]["environment_info"].update(domain_name="other"), "is unchecked"),
        (1, lambda run: run.update(scripted.whole_run("airline", "train")), "share no task"),
    ],
)
def test_the_gate_does_not_pass_what_it_could_not_compare(command, side, spoil, words):
    runs = [failing(), failing()]
    spoil(runs[side])
    code, out, errors = command("compare", *runs, "--fail-on-regression", "--json")
    assert (code, json.loads(out)["passed"]) == (2, False)
    assert words in errors


def test_a_file_of_several_runs_is_refused(command, tmp_path):
    with zipfile.ZipFile(tmp_path / "both.zip", "w") as archive:
        for name in "ab":
            archive.writestr(f"{name}.json", json.dumps(failing()))
    code, _, errors = command("compare", failing(), tmp_path / "both.zip")
    assert (code, "several runs" in errors) == (2, True)


def test_python_warns_of_what_it_could_not_compare(tmp_path):
    base, part = scripted.write(tmp_path / "base.json", failing()), failing(0)
    without_tasks(part)
    with pytest.warns(UserWarning, match="lacks 10 tasks"):
        report = tauboard.compare(base, str(scripted.write(tmp_path / "part.json", part)))
    assert (report.difference, report.p_value, report.regressed, report.passed) == (-0.1, 1, False, False)


def test_a_files_text_stays_text_in_markdown(tmp_path):
    report = compare_files(*(scripted.write(tmp_path / f"{n}.json", failing(*range(n))) for n in (0, 1)))
    text = "`` <img src=x> a\\|b | [x](https://example.org) **@all**\n# y `"
    report.new.file = report.lost[0].task_id = report.lost[0].explanation = text
    report.warnings.append(text)
    page = MarkdownIt().enable("table").render(as_markdown(report))
    assert not any(tag in page for tag in ("<img", "<a ", "<strong", "<h1"))
    assert (page.count("<td"), page.count("**@all**\\n# y `</code>")) == (12, 4)


@pytest.mark.parametrize(("tasks", "trials"), [(50, (1, 1)), (50, (4, 4)), (114, (1, 4))])
def test_a_drop_of_the_smallest_size_is_caught_four_times_in_five(tasks, trials):
    draws = np.random.default_rng(7)
    chances = draws.beta(0.9, 0.6, tasks)

    def played(drop):
        both = zip((chances * (1 - drop / chances.mean()), chances), trials, strict=True)
        return list(zip(*([Tally(int(won), n) for won in draws.binomial(n, each)] for each, n in both), strict=True))

    def caught(drop):
        results = [compare(played(drop)) for _ in range(300)]
        return np.mean([each.is_real and each.difference < 0 for each in results])

    drop = np.mean([smallest_drop(played(0)) for _ in range(5)])
    assert caught(drop) == pytest.approx(POWER, abs=0.08)
    assert caught(drop / 2) < 0.45


def test_five_tasks_can_show_no_drop_however_many_personas_play_them():
    passed = (Tally(4, 4), Tally(4, 4))
    assert smallest_drop([passed] * 5) is smallest_drop([passed] * 15, [0, 1, 2, 3, 4] * 3) is None
    assert smallest_drop([passed] * 15) < 0.2


def test_verify_holds_a_run_to_a_status_and_a_score(command, run):
    def codes(*flags):
        return [command("verify", "--json", run, *each.split())[0] for each in flags]

    assert codes("--require verified --min-pass 0.875", "--min-pass 87.5%", "--min-pass 0.88") == [0, 0, 1]
    run["info"]["agent_info"]["implementation"] = "planner"
    assert codes("--require verified", "--require nonstandard") == [1, 0]
    run["simulations"].pop()
    assert codes("", "--min-pass 0.1") == [0, 1]
    run["info"]["environment_info"]["domain_name"] = "other"
    assert codes("", "--require doubtful", "--min-pass 0") == [0, 1, 1]
