"""Whether one trial looks like an edited copy of another of its task."""

import re
from functools import cached_property
from hashlib import blake2b
from itertools import takewhile
from operator import eq
from typing import Literal
from zlib import crc32

from harness.results.model_names import model_key
from harness.results.trajectory import GREETING, Settings, Trajectory

#: `marks` are call ids or timestamps. A `retouched` copy differs as no two honest trials do; `words` may be honest.
Likeness = Literal["marks", "retouched", "words"]

#: The share of their three-word phrases that two dialogues must have in common.
SAME_WORDS = 0.8
_RETOUCHED = 0.6
_LEAST_WORDS = 40
#: A provider's id has a long run that is neither a word nor a padded counter. Many harnesses number their calls.
_RANDOM = re.compile(r"(?<![A-Za-z\d])(?!0000)(?:(?=[A-Za-z]*\d)[A-Za-z\d]{8,}|[A-Za-z]{20,})")
_SUBSECOND = re.compile(r":\d\d[.,]\d{3}")
#: The simulators that real files show to vary their words even at temperature 0.
_VARYING = ("gpt-4", "gpt-5", "grok-")
_BANDS, _BAND_WIDTH, _TRACED_WORDS = 4, 3, 300


def is_cold(settings: Settings) -> bool:
    """Whether the user was sampled at so low a temperature that honest trials can repeat each other."""
    # The reference's default stands for a file that does not record its user.
    temperature = settings.user_args.get("temperature") if settings.user_llm or settings.format != "tau2" else 0
    return isinstance(temperature, int | float) and temperature <= 0.3


def may_repeat_exactly(settings: Settings) -> bool:
    return is_cold(settings) and not model_key(settings.user_llm or "").startswith(_VARYING)


class Outline:
    """What a copy would keep of a trial: its words, call ids and timestamps."""

    def __init__(self, trajectory: Trajectory) -> None:
        self.task_id, self.trial = trajectory.task_id, trajectory.trial
        messages = trajectory.messages
        self.lines = [
            each.content
            for each in messages
            if each.content and each.role in ("assistant", "user") and each.content != GREETING
        ]
        self._ids = [call.id for each in messages for call in each.calls]
        self._times = [each.timestamp for each in messages if each.timestamp]
        self._length = sum(map(len, self.lines))
        self.turn = next((turn for turn, each in enumerate(messages) if each.calls or each.role == "user"), None)

    @cached_property
    def _words(self) -> list[str]:
        return " ".join(self.lines).lower().split()

    def _phrases(self) -> set[tuple[str, str, str]]:
        return set(zip(self._words, self._words[1:], self._words[2:], strict=False))

    def likeness(self, other: "Outline") -> Likeness | None:
        if len(times := set(self._times) & set(other._times)) >= 3 and all(map(_SUBSECOND.search, times)):
            return "marks"
        # A seeded provider draws from a small pool of ids, and some harnesses hash the call, so words must agree too.
        shared = sum(bool(_RANDOM.search(each)) for each in set(self._ids) & set(other._ids))
        if shared > len(set(self._ids)) / 2 and self._overlap(other) >= 0.4:
            return "marks"
        if self.lines == other.lines:
            return "words" if len(self._words) >= _LEAST_WORDS else None
        if not self._may_match(other) or len(self._words) < _LEAST_WORDS:
            return None
        if self._words == other._words:
            return "retouched"
        overlap = self._overlap(other)
        # Honest repeats agree to the letter until they part. An editor touches line after line, each lightly.
        touched = sum(ours != theirs for ours, theirs in zip(self.lines, other.lines, strict=False))
        if overlap >= _RETOUCHED and 4 <= len(self.lines) == len(other.lines) and touched > 0.7 * len(self.lines):
            return "retouched"
        return "words" if overlap >= SAME_WORDS else None

    def lines_in_common(self, other: "Outline") -> int:
        """How many they say alike before they first differ."""
        return sum(1 for _ in takewhile(bool, map(eq, self.lines, other.lines)))

    def _may_match(self, other: "Outline") -> bool:
        """A quick test, which nearly all honest pairs fail."""
        if abs(len(self.lines) - len(other.lines)) > 2 or abs(self._length - other._length) > 0.2 * self._length:
            return False
        ours = set(self._words)
        return len(ours.intersection(other._words)) >= 0.7 * len(ours)

    def _overlap(self, other: "Outline") -> float:
        if self.lines == other.lines:
            return 1.0
        ours, theirs = self._phrases(), other._phrases()
        return len(ours & theirs) / len(ours | theirs) if ours or theirs else 1.0

    def traces(self) -> set[int]:
        """A few 63-bit hashes, of which a copy is likely to share one and another trial is not. Sites store them."""
        marks: list[object] = [next(filter(_RANDOM.search, self._ids), None)]
        marks += (each for each in self._times[1:2] if _SUBSECOND.search(each))
        if len(self._words) >= _LEAST_WORDS:
            # The least hashes of the phrases in each of a few fixed classes: one-permutation MinHash.
            words = " ".join(self._words[:_TRACED_WORDS]).encode(errors="replace").split()
            hashes = sorted(map(crc32, map(b" ".join, zip(words, words[1:], words[2:], strict=False))), reverse=True)
            least = {each % (_BANDS * _BAND_WIDTH): each for each in hashes}
            marks += ([least.get(band * _BAND_WIDTH + at) for at in range(_BAND_WIDTH)] for band in range(_BANDS))
        digests = (blake2b(repr((self.task_id, mark)).encode(), digest_size=8).digest() for mark in marks if mark)
        return {int.from_bytes(digest) >> 1 for digest in digests}
