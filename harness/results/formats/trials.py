"""What the readers of both formats do for each trial."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Annotated, Any, NamedTuple, TypeVar, overload

import msgspec

from domains.rules import TRANSFER_TOOL
from harness.results.formats.containers import PassedOver
from harness.results.formats.parsing import Sources, WrongTypeError, decode, standard_json
from harness.results.formats.read_ahead import read_ahead
from harness.results.formats.shelving import Shelf
from harness.results.limits import MAX_ID_LENGTH, MAX_TRIAL_NUMBER, LimitError, UnreadableError
from harness.results.secrets import Scrubber, is_named_in
from harness.results.trajectory import Restart, Trajectory

T = TypeVar("T")
MAX_ERROR_LENGTH = 4000
#: Tools that take free text and make no use of it, so that it can be scrubbed and still replay.
UNREAD_ARGUMENTS = (TRANSFER_TOOL, "think")


class ReadOptions(NamedTuple):
    """What the caller of `formats.read` asked for."""

    domain: str | None
    edition: str | None
    keep: bool
    on_passed_over: Callable[[PassedOver], None]
    #: The trials are files of their own, perhaps in an archive.
    in_parts: bool = False
    #: For a large document, of which only the outline is in memory.
    shelf: Shelf | None = None

    def whole(self, sources: Sources) -> Sources:
        """The trials, each with its dialogue."""
        shelf = self.shelf
        return [(where, partial(_restored, shelf, load)) for where, load in sources] if shelf else sources

    def whole_field(self, raw: msgspec.Raw) -> msgspec.Raw:
        return msgspec.Raw(self.shelf.restored(bytes(raw))) if self.shelf and raw else raw


def _restored(shelf: Shelf, load: Callable[[], bytes]) -> bytes:
    return shelf.restored(load())


def decode_trial(raw: bytes, kind: type[T], where: str) -> T:
    """Decodes a trial that may not be standard JSON. Finding that out first would take as long again."""
    try:
        return decode(raw, kind, where)
    except WrongTypeError:
        return decode(_standard(raw, where), kind, where)


def _standard(raw: bytes, where: str) -> bytes:
    try:
        return standard_json(raw)
    except LimitError:
        raise
    except UnreadableError as error:
        raise WrongTypeError(f"{where.removesuffix(': $')}: {error}".removesuffix(".")) from None


def amount(value: Any) -> float | None:
    """A cost or duration. These only inform, so a senseless one is unknown and no fault."""
    return float(value) if type(value) in (int, float) and 0 <= value < 1e12 else None


def count(value: Any) -> int | None:
    return value if type(value) is int and 0 <= value < 2**63 else None


def text(value: Any) -> str | None:
    return value if isinstance(value, str) and value else None


def note_error(trajectory: Trajectory, info: Any, scrubber: Scrubber) -> None:
    """Keep why a trial crashed, or could not be read before it was exported. Its traceback is dropped."""
    if not isinstance(info, dict):
        return
    if damage := text(info.get("damage")):
        trajectory.damage = scrubber.text(damage[:MAX_ERROR_LENGTH])
    for field in ("error_traceback", "traceback", "error"):
        # More is scrubbed than is kept, as a secret that is cut in two no longer looks like one.
        if message := (text(info.get(field)) or "")[: 4 * MAX_ERROR_LENGTH]:
            clean = scrubber.diagnostic(message)
            trajectory.secrets_removed |= clean != message
            trajectory.error = clean[:MAX_ERROR_LENGTH] if field == "error" else trajectory.error


def note_restarts(trajectory: Trajectory, info: dict[str, Any], scrubber: Scrubber) -> None:
    """Keep what Tauboard's export records of lost replies. It only informs, so any other shape is ignored."""
    trajectory.discarded_cost = amount(info.get("discarded_cost"))
    trajectory.refused = info.get("refused") is True and trajectory.ending == "agent_error"
    if "restarts" in info:
        with suppress(msgspec.ValidationError):
            restarts = msgspec.convert(info["restarts"], Annotated[list[Restart], msgspec.Meta(max_length=1000)])
            trajectory.restarts = [Restart(each.role, scrubber.diagnostic(each.reason[:1000])) for each in restarts]


def scrub_dialogue(trajectory: Trajectory, raw: bytes, scrubber: Scrubber) -> None:
    """Removes secrets from what was said. A tool's result is left alone, since it must replay to the letter."""
    trajectory.secrets_removed |= is_named_in(raw)
    spoken = [message for message in trajectory.messages if message.role != "tool"]
    texts = [part for message in spoken for part in (message.content, message.reasoning, message.written) if part]
    calls = [call for message in spoken for call in message.calls if call.name in UNREAD_ARGUMENTS]
    texts += [value for call in calls for value in call.arguments.values() if isinstance(value, str)]
    if not scrubber.finds_in("\n".join([*texts, *(verdict.justification or "" for verdict in trajectory.verdicts)])):
        return
    trajectory.secrets_removed = True
    for message in spoken:
        message.content = message.content and scrubber.text(message.content)
        message.reasoning = message.reasoning and scrubber.text(message.reasoning)
        message.written = message.written and scrubber.text(message.written)
    for call in calls:
        call.arguments = {
            name: scrubber.text(value) if isinstance(value, str) else value for name, value in call.arguments.items()
        }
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
        self,
        sources: Sources,
        read: Callable[[bytes, str], Trajectory],
        keep: Callable[[Trajectory, bytes], None] | None = None,
        rewrite: Callable[[bytes], bytes | None] = lambda _: None,
        *,
        in_parts: bool = False,
    ) -> None:
        """`rewrite` may give another form of a trial that `read` refuses. `keep` is given each with its JSON."""
        self._keep, self._rewrite = keep, rewrite
        self._in_parts, self._ahead = in_parts, False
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
        trajectory, raw = self._decoded(index)
        self._number(index, trajectory)
        if self._keep:
            self._keep(trajectory, raw)
        return trajectory

    def use_second_core(self) -> None:
        """Lets a pass over the trials fork this process, which only a command may decide."""
        # Keeping needs each trial's bytes, and parts are opened on a budget and a position that are this process's.
        self._ahead = not (self._keep or self._in_parts)

    def __iter__(self) -> Iterator[Trajectory]:
        if not self._ahead:
            return super().__iter__()
        return map(self._number, range(len(self)), read_ahead(lambda index: self._decoded(index)[0], len(self)))

    def _decoded(self, index: int) -> tuple[Trajectory, bytes]:
        where, load = self._sources[index]
        raw = b"null"
        try:
            raw = load()
            try:
                trajectory = self._read(raw, where)
            except WrongTypeError:
                raw = _standard(raw, where)
                try:
                    trajectory = self._read(raw, where)
                except WrongTypeError:
                    if not (rewritten := self._rewrite(raw)):
                        raise
                    trajectory = self._read(raw := rewritten, where)
            if not trajectory.task_id or len(trajectory.task_id) > MAX_ID_LENGTH:
                raise WrongTypeError(f"Expected 1 to {MAX_ID_LENGTH} characters at `{where}.task_id`")
        except WrongTypeError as error:
            trajectory = _damaged(raw, str(error))
        return trajectory, raw

    def _number(self, index: int, trajectory: Trajectory) -> Trajectory:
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
