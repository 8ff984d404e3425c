import bz2
import gzip
import io
import json
import lzma
import tarfile
import tracemalloc
import zipfile

import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from harness.claims import filings
from harness.results import formats
from harness.results.formats import Refusal, containers, unpacking
from tests.harness.auditing import outcomes, verdict, verify
from tests.harness.test_formats import folder_form


def zipped(files):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def tarred(files, compression=""):
    """A content of None is a link."""
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode=f"w:{compression}") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.type = (0, tarfile.SYMTYPE) if content is None else (len(content), tarfile.REGTYPE)
            archive.addfile(entry, io.BytesIO(content or b""))
    return packed.getvalue()


def in_folder_form(run):
    return {f"./run/{name}": json.dumps(content).encode() for name, content in folder_form(run).items()}


@pytest.mark.parametrize("compress", [bytes, gzip.compress, bz2.compress, lzma.compress, zstandard.compress])
def test_a_tar_or_a_file_is_read_however_it_is_compressed(run, compress):
    for content in (tarred(in_folder_form(run)), json.dumps(run).encode()):
        assert verdict(verify(compress(content))) == verdict(verify(run))


def test_each_file_gives_a_run_a_refusal_or_a_reason(run, tmp_path):
    good = json.dumps(run).encode()
    lines = "\n".join(map(json.dumps, [run | {"simulations": None}, *run["simulations"]]))
    inner = tarred({"b.json": good, "latest.json": None, "submission.json": b"{}", "._b.json": b"\0"}, "gz")
    files = {"a.json": good, "airline_results.gz": gzip.compress(good), "lines.jsonl": lines}
    files |= {"inner.zip": zipped({"deep.tar.gz": inner}), "cut.tgz": inner[:200], "page.json": "<html>"}
    files |= {"notes.md": "Hello", "run.log": "[12:00] started", "config.json": "{}", ".git/a": "", ".git/b": ""}
    (path := tmp_path / "all.zip").write_bytes(zipped(files))
    passed = []
    found = outcomes(path, name="x", on_passed_over=passed.append)
    assert {each.file: each.status for each in found if not isinstance(each, Refusal)} == dict.fromkeys(
        ["x/a.json", "x/airline_results.gz", "x/inner.zip/deep.tar.gz/b.json", "x/lines.jsonl"], "verified"
    )
    assert [each.name for each in found if isinstance(each, Refusal)] == ["x/cut.tgz", "x/page.json"]
    listed = ["x/.git", "x/config.json", "x/inner.zip/deep.tar.gz/latest.json", "x/notes.md", "x/run.log"]
    assert [each.name for each in passed] == listed
    assert [each.name for each in filings.find({"x": path})[1]] == ["x/inner.zip/deep.tar.gz/submission.json"]


def test_a_long_list_of_one_kind_is_abridged():
    files = [formats.PassedOver(f"{number}.wav", "Audio.") for number in range(500)] + [formats.PassedOver("a", "B.")]
    assert containers.abridged(files)[19:] == [("19.wav", "Audio."), ("480 more files", "Audio."), ("a", "B.")]


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        ("task;reward\r\n1;0".encode("utf-16"), "a CSV table"),
        (b"\x89PNG\r\n\x1a\n\0\0", "a PNG image"),
        (gzip.compress(b"%PDF-1.7"), "a PDF document"),
        (b"<!DOCTYPE html><title>Sign in</title>", "a web page"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0", "a Git LFS pointer"),
        (zipped({"[Content_Types].xml": "<Types/>"}), "a spreadsheet"),
        (b"\x7fELF\2\1\1\0", "a binary file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_file_is_refused_by_what_it_is(content, kind):
    reason = verify(content).reason
    assert f"it is {kind}" in reason
    assert "Send the JSON file" in reason


def test_the_limits_hold_across_nested_archives(run, tmp_path, monkeypatch):
    nested = good = json.dumps(run).encode()
    for _ in range(4):
        nested = zipped({"inner": nested})
    assert verify(nested).status == "verified"
    assert "limit is 4 levels" in verify(tarred({"inner.zip": nested})).reason
    (path := tmp_path / "two.zip").write_bytes(zipped({name: zipped({"a.json": good}) for name in "ab"}))
    assert containers.unpacks_beyond(path, len(good) + 10)
    assert not containers.unpacks_beyond(path, 2 * len(good))
    monkeypatch.setattr(unpacking, "MAX_UNPACKED_BYTES", len(good) + 10)
    assert "limit of 16 GiB" in outcomes(path)[1].reason
    assert "limit of 16 GiB" in verify(tarred({"silence.wav": bytes(2 * len(good))}, "gz")).reason
    monkeypatch.setattr(unpacking, "MAX_FILES", 3)
    assert "too many files" in outcomes(path)[1].reason


def test_the_folder_form_is_held_one_trial_at_a_time(run, tmp_path):
    for simulation in run["simulations"]:
        simulation["padding"] = "x" * 1_000_000
    (path := tmp_path / "run.zip").write_bytes(zipped(in_folder_form(run)))
    tracemalloc.start()
    trials = sum(1 for results in formats.read(path) for _ in results.trials)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert trials == 40
    assert peak < 10_000_000


@given(st.data())
def test_a_damaged_archive_never_raises(tmp_path_factory, data):
    content = bytearray(data.draw(st.sampled_from([zipped, tarred]))({"a.zip": zipped({"b.json": "{}"})}))
    content[data.draw(st.integers(0, len(content) - 1))] = data.draw(st.integers(0, 255))
    (path := tmp_path_factory.getbasetemp() / "damaged").write_bytes(content)
    assert all(isinstance(each, Refusal) for each in formats.read(path))
