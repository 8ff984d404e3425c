import gzip
import json

import msgspec
import pytest

from domains import registry
from harness.audit import voice_conditions
from harness.audit.export import export_with_checks
from harness.audit.fingerprints import TextPrint
from harness.explain.violations import violations_of
from harness.report.from_file import stories_of
from harness.results import formats
from harness.results.formats import kept_ticks
from tests import scripted, spoken
from tests.harness.auditing import codes, verdict, verify
from tests.harness.test_secrets import KEY
from tests.spoken import chunk


@pytest.fixture
def run(monkeypatch):
    monkeypatch.setattr(voice_conditions, "GUIDELINES", TextPrint.of("Speak."))
    return spoken.as_voice(scripted.whole_run(fails=lambda index, _: index == 3))


def one_trial(ticks, *, task="2", reward=1.0):
    """An airline trial with these ticks before the user hangs up, on a task that needs only "1234" to be said."""
    domain = registry.get("airline", "2025")
    run = spoken.as_voice(
        scripted.results(domain, [scripted.simulation(domain, domain.tasks[task], [], reward=reward)])
    )
    run["tasks"][0]["evaluation_criteria"] |= {"actions": [], "communicate_info": ["1234"]}
    run["simulations"][0]["ticks"] = [*ticks, {}, {"user_chunk": chunk("###STOP###", "last")}]
    return run


def exported(content, tmp_path):
    [results] = formats.read(scripted.write(tmp_path / "run.json", content), keep=True)
    return b"".join(export_with_checks(results))


def test_a_standard_voice_run_is_verified_and_so_is_its_export(run, tmp_path):
    report = verify(run)
    assert (report.status, report.mode, report.pass_k) == ("verified", "voice", {1: 0.95})
    again = verify(exported(run, tmp_path))
    assert (verdict(again), again.interaction_metrics) == (verdict(report), report.interaction_metrics)


CHANGES = {
    "custom_agent": lambda run: run["info"]["agent_info"].update(implementation="llm_agent"),
    "limits_raised": lambda run: run["info"].update(max_steps=6001),
    "limits_raised in a trial": lambda run: run["simulations"][0]["ticks"].__setitem__(slice(0), [{}] * 6000),
    "simulator_changed user": lambda run: run["info"]["user_info"].update(implementation="user_simulator"),
    "simulator_changed guidelines": lambda run: run["info"]["user_info"].update(global_simulation_guidelines="Type."),
    "simulator_changed manner": lambda run: run["info"]["user_info"].update(
        persona_config={"interrupt_tendency": "waits"}
    ),
    "simulator_changed patience": lambda run: run["info"]["audio_native_config"].update(
        wait_to_respond_threshold_self_seconds=60
    ),
    "simulator_changed tick": lambda run: run["info"]["audio_native_config"].update(tick_duration_seconds=1),
    "simulator_changed trial": lambda run: run["simulations"][2].update(speech_environment={"complexity": "control"}),
    "settings_unknown": lambda run: run["info"].pop("speech_complexity"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_other_conditions_are_found(run, change):
    CHANGES[change](run)
    assert codes(verify(run)) == {change.split()[0]}


def test_speech_beside_a_call_breaks_no_rule(run, tmp_path):
    [results] = formats.read(scripted.write(tmp_path / "run.json", run))
    grade = next(each.grade for each in stories_of(results) if each.grade.replay.steps)
    messages, turn = grade.replay.trajectory.messages, grade.replay.steps[0].turn
    messages[turn] = msgspec.structs.replace(messages[turn], content="One moment.")
    assert "text_with_call" not in {each.rule for each in violations_of(grade)}


def test_edited_ticks_are_mismatched(run):
    results = (tick["agent_tool_results"] for each in run["simulations"] for tick in each["ticks"] if len(tick) > 1)
    next(results)[0]["content"] = "{}"
    run["simulations"][-1]["ticks"].pop()
    run["simulations"][-2]["ticks"].append({"agent_chunk": chunk("One more thing.")})
    run["simulations"][-3] |= {"ticks": None, "messages": [{"role": "user", "content": "###STOP###"}]}
    found = " ".join(each.message for each in verify(run).findings)
    assert all(words in found for words in ("differs", "no such stop", "goes on after", "it has no ticks"))


@pytest.mark.parametrize(
    ("parts", "is_told", "is_split"),
    [
        ([chunk("It is 1,2", "a"), None, chunk("34.", "a")], True, False),
        ([chunk("It is 12", "a"), chunk("34.", "b")], False, True),
        ([chunk("12", "a"), {"contains_speech": False}, chunk("34", "a")], False, True),
        ([chunk("12", "a"), chunk("", utterance_ids=["a", "b"]), chunk("34", "b")], False, False),
    ],
)
def test_a_fact_counts_only_within_one_utterance(parts, is_told, is_split):
    [trial] = verify(one_trial([{"agent_chunk": part} for part in parts])).trials
    assert trial.reward == is_told
    assert ("split_fact" in trial.flags) == is_split


def test_overlaps_are_timed_and_counted(tmp_path):
    agent = ["a"] * 8 + [""] * 4 + ["b"] * 12
    user = [""] * 5 + ["c"] * 5 + [""] * 4 + ["d"] + [""] * 9
    action = {"d": {"turn_taking_action": {"action": "backchannel"}}}
    ticks = [
        {"agent_chunk": chunk("1234 ", ours) if ours else None}
        | {"user_chunk": chunk("so ", theirs, **action.get(theirs, {})) if theirs else None}
        for ours, theirs in zip(agent, user, strict=True)
    ]
    [story] = stories_of(next(formats.read(scripted.write(tmp_path / "run.json", one_trial(ticks)))))
    timed = [(turn.timing.clock, turn.timing.interrupts, round(turn.timing.overlap, 1)) for turn in story.turns[:4]]
    assert timed == [("0:00.0", None, 0.6), ("0:01.0", 0, 0.6), ("0:02.4", None, 0.2), ("0:02.8", None, 0.2)]
    values = [metric.value for metric in story.trajectory.voice.interaction.metrics]
    assert values == pytest.approx([0.4, 0.6, 1, 1, 0, 1, None, None])


@pytest.mark.parametrize(
    "ticks",
    [
        [{"agent_chunk": chunk(f"Use {KEY}")}],
        [{"agent_chunk": chunk(KEY[at : at + 4])} for at in range(0, len(KEY), 4)],
        [{"agent_chunk": chunk(audio_path=f"https://bucket.internal/a?token={KEY}")}],
        [{"agent_chunk": chunk(audio_script_gold=KEY), "timestamp": "2026"}],
        [{"agent_chunk": chunk(raw_data={"session": KEY}, audio_content=KEY)}],
        [{"timestamp": KEY}, {"api_key": KEY}],
    ],
)
def test_no_secret_is_kept_in_a_tick(ticks, tmp_path):
    kept = json.loads(exported(one_trial(ticks), tmp_path))["simulations"][0]["ticks"]
    said = "".join((tick.get("agent_chunk") or {}).get("content", "") for tick in kept)
    assert KEY not in json.dumps(kept) + said


def test_ticks_are_kept_alike_by_both_routes(shared, monkeypatch):
    def kept():
        [results] = formats.read(shared / "results/voice/retail-task-73.json.gz", keep=True)
        return json.loads(bytes(results.trials[0].kept))

    copied, outcomes = kept_ticks.copied, []
    monkeypatch.setattr(kept_ticks, "copied", lambda *given: outcomes.append(copied(*given)) or outcomes[-1])
    quickly = kept()
    monkeypatch.setattr(kept_ticks, "copied", lambda *_: None)
    assert all(outcomes)
    assert kept() == quickly


@pytest.mark.parametrize("name", ["voice-airline", "voice-telecom"])
def test_the_vectors_replay_exactly(shared, name):
    content = json.loads(gzip.decompress((shared / f"vectors/{name}.json.gz").read_bytes()))
    report = verify(content)
    assert codes(report) <= {"implausible_play", "unusual_trials"}
    assert [trial.reward for trial in report.trials] == [s["reward_info"]["reward"] for s in content["simulations"]]


def test_the_real_trials_replay_exactly(shared):
    stories = [next(stories_of(results)) for results in formats.read(shared / "results/voice")]
    assert {(story.run.domain, story.run.status, story.report.reward) for story in stories} == {
        ("retail", "nonstandard", 0)
    }
    assert [story.report.flags for story in stories] == [[], [], ["misheard"], []]
    assert not any(story.report.violations for story in stories)


def test_the_interaction_metrics_are_the_references(shared):
    """The figures are those of tau2-bench v1.0.1 on these three trials."""
    metrics = verify(shared / "results/odd/voice-directory").interaction_metrics
    assert list(metrics.pop("counts").values()) == [35, 23, 3, 7, 6, 8]
    assert list(metrics.values()) == pytest.approx([49.6 / 34, 15.4 / 23, 34 / 35, 1, 8 / 35, 1 / 3, 1 / 7, 1 / 6])
