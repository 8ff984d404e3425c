"""A file that is too large to hold is read through its outline. Here every file counts as one."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.audit.export import export_with_checks
from harness.results import formats
from harness.results.formats import shelving, unpacking
from harness.results.formats.shelving import Shelf
from tests import scripted, spoken
from tests.harness.auditing import codes, verify

TRICKY = st.recursive(
    st.text('"\\[]{}\n,a', max_size=6),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.sampled_from(["ticks", "messages", "a"]), inner),
    max_leaves=12,
)


@pytest.fixture
def run():
    return spoken.as_voice(scripted.whole_run(fails=lambda index, _: index == 3))


def all_are_large(patch):
    patch.setattr(unpacking, "SMALL_BYTES", 100)
    patch.setattr(unpacking, "_CHUNK", 1000)
    patch.setattr(shelving, "_SHORTEST_SHELVED", 1)


@given(st.lists(TRICKY), st.integers(1, 9), st.sampled_from([None, 1]), st.sampled_from([0, 20, 10**6]))
def test_each_dialogue_is_shelved_whole_wherever_the_blocks_end(dialogue, size, indent, held):
    document = json.dumps({"ticks": dialogue, "last": 1}, indent=indent).encode()
    with pytest.MonkeyPatch.context() as patch:
        all_are_large(patch)
        patch.setattr(shelving, "_LONGEST_HELD", held)
        shelf = Shelf()
        outline = shelf.outline(document[at : at + size] for at in range(0, len(document), size))
    [ticket] = json.loads(outline)["ticks"]
    assert ticket.endswith(" 0")
    assert shelf.restored(outline) == document


@pytest.mark.parametrize("form", ["object", "indented", "list", "lines", "wrapped"])
def test_a_large_file_reads_as_a_small_one(run, form, tmp_path, monkeypatch):
    run["info"]["notes"] = {"messages": ["kept"]}
    run["simulations"][0]["ticks"][0]["wall_clock_duration_seconds"] = float("nan")
    trials, header = run["simulations"], {"info": run["info"], "tasks": run["tasks"]}
    text = {
        "object": json.dumps(run),
        "indented": json.dumps(run, indent=2),
        "list": json.dumps(trials),
        "lines": "\n".join([json.dumps(header), json.dumps(trials[0])[:-300], *map(json.dumps, trials[1:])]),
        "wrapped": json.dumps({"mine": [run]}),
    }[form]
    (path := tmp_path / "run.json").write_text(text)

    def exported():
        [results] = formats.read(path, domain="airline", keep=True)
        return json.loads(b"".join(export_with_checks(results)))

    small = exported()
    all_are_large(monkeypatch)
    large = exported()
    if form == "lines":
        assert all("damage" in each["simulations"].pop(1)["info"] for each in (small, large))
    assert large == small


def test_a_fault_in_a_large_file_is_placed_in_the_file(run, monkeypatch):
    broken = json.dumps(run, indent=1).encode()[:-1] + b",,}"
    reason = verify(broken).reason
    all_are_large(monkeypatch)
    assert "at line" in reason
    assert verify(broken).reason == reason
    assert "cut short" in verify(broken[: broken.rindex(b"agent_chunk")]).reason


def test_what_must_be_held_at_once_has_a_limit(run, monkeypatch):
    all_are_large(monkeypatch)
    monkeypatch.setattr(shelving, "MAX_HELD_BYTES", len(json.dumps(run)) - 1000)
    assert "bad_transcript" not in codes(verify(run))
    assert "limit of 1 GiB" in verify(run | {"padding": " " * 10**6}).reason
    run["simulations"][0]["ticks"][0]["padding"] = " " * 10**6
    assert "limit of 1 GiB" in verify(run).reason
