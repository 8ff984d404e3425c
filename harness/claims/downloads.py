"""Sizes and downloads the transcripts that an official submission lists for one domain."""

import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
from msgspec import Raw, Struct

from harness.claims import locations
from harness.claims.locations import Location
from harness.claims.mirrors import Mirror, OnBytes, RemoteFile, TransferError
from harness.results.limits import MAX_TRIALS, MAX_UNPACKED_BYTES, LimitError, UnreadableError, check_count

CONNECTIONS = 8
#: The whole board has thousands of voice trials, so a run's size is estimated from this many.
_SAMPLED = 12
#: A voice run's results.json that is larger holds its trials itself.
_LARGEST_HEADER = 64 * 1024**2


class _IndexedTrial(Struct):
    id: str


class _VoiceHeader(Struct):
    simulation_index: list[_IndexedTrial] | None = None
    simulations: list[Raw] | None = None


@dataclass
class Download:
    location: Location
    file: RemoteFile
    #: The files of a voice run's trials.
    trials: list[Location] = field(default_factory=list)
    #: Of all its files. None if the server does not say.
    size: int | None = None

    @property
    def is_estimate(self) -> bool:
        return len(self.trials) > _SAMPLED


def measure(mirror: Mirror, location: Location, file: RemoteFile, *, voice: bool) -> Download:
    """Sizes a run's download, a voice run's from a sample of its trials. Raises `UnreadableError`."""
    trials = _trials_of(mirror, location) if voice and (file.size or 0) <= _LARGEST_HEADER else []
    sample = min(len(trials), _SAMPLED)
    sizes = [mirror.describe(trials[at * len(trials) // sample]).size or 0 for at in range(sample)]
    size = None if file.size is None else file.size + sum(sizes) * len(trials) // max(sample, 1)
    check_count(size or 0, MAX_UNPACKED_BYTES, "bytes")
    return Download(location, file, trials, size)


def _trials_of(mirror: Mirror, header: Location) -> list[Location]:
    try:
        content = mirror.read(header, _LARGEST_HEADER).removeprefix(b"\xef\xbb\xbf")
        # Python writes an unknown cost as NaN, which is not JSON. Only the ids are read here.
        found = msgspec.json.decode(content.replace(b": NaN", b": null"), type=_VoiceHeader)
    except LimitError:
        return []
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise UnreadableError(f"Its {header[-1]} cannot be read: {error}") from error
    if found.simulations:
        return []
    ids = [each.id for each in found.simulation_index or []] or mirror.names_in((*header[:-1], "simulations"))
    if not ids:
        raise UnreadableError(f"Its {header[-1]} lists no trial in `simulation_index`.")
    check_count(len(ids), MAX_TRIALS, "trials")
    return [locations.of_trial(header, each) for each in dict.fromkeys(ids)]


def fetch(mirror: Mirror, download: Download, folder: Path, on_bytes: OnBytes) -> Path:
    """Puts in `folder` whichever of its files are not yet there, and gives the results file.

    Raises `UnreadableError`.
    """
    (folder / "simulations").mkdir(parents=True, exist_ok=True)
    results = folder / (locations.HEADER if download.trials else "transcripts.json")
    targets = {download.location: results} | {each: folder.joinpath(*each[-2:]) for each in download.trials}
    total, lock, stopped = 0, threading.Lock(), threading.Event()

    def count(arrived: int) -> None:
        nonlocal total
        if stopped.is_set():
            raise TransferError("It was stopped.")
        with lock:
            total += arrived
            check_count(total, MAX_UNPACKED_BYTES, "bytes")
            on_bytes(arrived)

    pool = ThreadPoolExecutor(CONNECTIONS)
    try:
        list(pool.map(lambda location: mirror.fetch(location, targets[location], count), targets))
    finally:
        stopped.set()
        pool.shutdown(cancel_futures=True)
    return results
