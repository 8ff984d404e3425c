"""JSON decoding that leaves each trial undecoded until it is needed, and says where a fault is."""

import json
import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, overload

import msgspec
from msgspec import Raw

from harness.limits import MAX_ID_LENGTH, MAX_TRIAL_NUMBER, MAX_TRIALS, UnreadableError, check_count, too_deep
from harness.secrets import Scrubber
from harness.trajectory import Trajectory

T = TypeVar("T")
Top = dict[str, Raw] | list[Raw]
MAX_ERROR_LENGTH = 4000
_TOP = msgspec.json.Decoder(Top)
_STRING_OR_CONSTANT = re.compile(rb'"(?:[^"\\]++|\\.)*+"|NaN|-?Infinity')


class NotResultsError(UnreadableError):
    def __init__(self, why: str) -> None:
        super().__init__(f"It is not a τ-bench results file: {why}.")


class WrongTypeError(UnreadableError):
    """A value has the wrong type. The message gives its JSON path."""


def parse(data: bytes) -> Top:
    """The top level of a document."""
    try:
        encoding = json.detect_encoding(data)
        data = data if encoding == "utf-8" else data.decode(encoding).encode()
        try:
            return _TOP.decode(data)
        except msgspec.ValidationError:
            raise NotResultsError("its JSON is neither an object nor a list") from None
        except msgspec.DecodeError as error:
            if "surrogate" not in str(error) and not re.search(rb"NaN|Infinity|\\ud[89ab]", data):
                raise
            return _TOP.decode(_STRING_OR_CONSTANT.sub(_standard, data))
    except RecursionError:
        raise too_deep() from None
    except UnicodeError as error:
        raise UnreadableError(f"It is not valid text ({error}).") from None
    except msgspec.DecodeError as error:
        raise UnreadableError(_bad_json(data, error)) from None


def _standard(match: re.Match[bytes]) -> bytes:
    """Python writes NaN, Infinity and half of a surrogate pair, none of which JSON allows."""
    token = match[0]
    if not token.startswith(b'"'):
        return b"null"
    return re.sub(rb"\\(?:u[dD][89abAB]..\\u[dD][c-fC-F]..|(u[dD][89a-fA-F]..)|.)", _paired, token)


def _paired(escape: re.Match[bytes]) -> bytes:
    return rb"\ufffd" if escape[1] else escape[0]


def _bad_json(data: bytes, error: msgspec.DecodeError) -> str:
    if not data.strip():
        return "The file is empty."
    found = re.search(r"JSON is malformed: (.*) \(byte (\d+)\)", str(error))
    why, byte = (found[1], int(found[2])) if found else ("the file ends too early, so it was cut short", len(data))
    line, column = data.count(b"\n", 0, byte) + 1, byte - data.rfind(b"\n", 0, byte)
    return f"It is not valid JSON: {why}, at line {line}, column {column} (byte {byte})."


def decode(raw: Raw | bytes, kind: type[T], where: str) -> T:
    try:
        return msgspec.json.decode(raw, type=kind)
    except RecursionError:
        raise too_deep() from None
    except UnicodeError:
        raise WrongTypeError(f"Text that is not UTF-8 at `{where}`") from None
    except msgspec.DecodeError as error:
        what, _, path = str(error).partition(" - at `$")
        raise WrongTypeError(f"{what[:200]} at `{where}{path.removesuffix('`')}`") from None


def amount(value: Any) -> float | None:
    """A cost or duration. These only inform, so a senseless one is unknown and no fault."""
    return float(value) if type(value) in (int, float) and 0 <= value < 1e12 else None


def count(value: Any) -> int | None:
    return value if type(value) is int and 0 <= value < 2**63 else None


def text(value: Any) -> str | None:
    return value if isinstance(value, str) and value else None


def note_error(trajectory: Trajectory, info: Any, scrubber: Scrubber) -> None:
    """Keep why a trial crashed. Its traceback is dropped."""
    if not isinstance(info, dict):
        return
    for field in ("error_traceback", "traceback", "error"):
        if message := (text(info.get(field)) or "")[:MAX_ERROR_LENGTH]:
            clean = scrubber.diagnostic(message)
            trajectory.secrets_removed |= clean != message
            trajectory.error = clean if field == "error" else trajectory.error


def scrub_dialogue(trajectory: Trajectory, raw: bytes, scrubber: Scrubber) -> None:
    if not scrubber.suspects(raw):
        return
    trajectory.secrets_removed = True
    for message in trajectory.messages:
        # A tool's result comes from the benchmark's database, and must replay to the letter.
        if message.role != "tool":
            message.content = message.content and scrubber.text(message.content)
        message.reasoning = message.reasoning and scrubber.text(message.reasoning)
        message.written = message.written and scrubber.text(message.written)
    for verdict in trajectory.verdicts:
        verdict.justification = verdict.justification and scrubber.text(verdict.justification)


class Identity(msgspec.Struct):
    """What names a trial, in either format. It can often be read when the rest of the trial cannot."""

    task_id: Any = None
    trial: Any = None
    reward: Any = None
    reward_info: Any = None

    @property
    def task(self) -> str:
        named = type(self.task_id) in (str, int) and len(str(self.task_id)) <= MAX_ID_LENGTH
        return str(self.task_id) if named else ""

    @property
    def number(self) -> int | None:
        return self.trial if type(self.trial) is int and 0 <= self.trial <= MAX_TRIAL_NUMBER else None

    @property
    def claimed(self) -> float | None:
        reward: Any = self.reward_info.get("reward") if isinstance(self.reward_info, dict) else self.reward
        return float(reward) if type(reward) in (int, float) and abs(reward) < 1e12 else None


class Trials(Sequence[Trajectory]):
    """Decodes one trial at a time. One that is damaged comes out as a trial with `damage`, and spoils no other."""

    def __init__(
        self, sources: list[tuple[str, Callable[[], bytes]]], read: Callable[[bytes, str], Trajectory]
    ) -> None:
        check_count(len(sources), MAX_TRIALS, "trials")
        self._sources = sources
        self._read = read
        self._numbers: dict[int, int] = {}
        self._unnumbered: Counter[str] = Counter()
        if not sources:
            raise UnreadableError("It holds no trials.")

    def __len__(self) -> int:
        return len(self._sources)

    @overload
    def __getitem__(self, index: int) -> Trajectory: ...
    @overload
    def __getitem__(self, index: slice) -> list[Trajectory]: ...
    def __getitem__(self, index: int | slice) -> Trajectory | list[Trajectory]:
        if isinstance(index, slice):
            return [self[each] for each in range(len(self))[index]]
        where, load = self._sources[index]
        raw = b"null"
        try:
            raw = load()
            trajectory = self._read(raw, where)
            if not trajectory.task_id or len(trajectory.task_id) > MAX_ID_LENGTH:
                raise WrongTypeError(f"Expected 1 to {MAX_ID_LENGTH} characters at `{where}.task_id`")
        except WrongTypeError as error:
            trajectory = _damaged(raw, str(error))
        if trajectory.trial < 0:
            if index not in self._numbers:
                self._numbers[index] = self._unnumbered[trajectory.task_id]
                self._unnumbered[trajectory.task_id] += 1
            trajectory.trial = self._numbers[index]
        return trajectory


def _damaged(raw: bytes, damage: str) -> Trajectory:
    try:
        identity = decode(raw, Identity, "$")
    except WrongTypeError:
        identity = Identity()
    number = -1 if identity.number is None else identity.number
    return Trajectory(
        task_id=identity.task,
        trial=number,
        ending="damaged",
        claimed_reward=identity.claimed,
        damage=Scrubber().text(damage),
    )
