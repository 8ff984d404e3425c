"""Tells a long dialogue that was copied at temperature 0 from one that was played twice.

A model that is not quite deterministic has a chance to say something else at each message. So where a run's other
trials of one task soon part ways, hardly any stays the same to the end of a long dialogue.
"""

from collections.abc import Collection

from harness.audit.signs.likeness import Outline

#: In messages with text. Of 16 honest trials that were seen to repeat another, 15 were shorter.
LONG = 10
_SOON = 3
_LEAST_PARTED, _LEAST_FAILURES = 10, 5


class Partings:
    """How far each trial goes word for word with an earlier one of its task and outcome."""

    def __init__(self) -> None:
        self._parted = self._parted_soon = self._failures_parted = 0
        self._failure_repeats = False
        #: Those that follow another, and so could be repeats.
        self.long_passes = 0

    def add(self, outline: Outline, siblings: Collection[Outline], *, passed: bool, repeats: bool) -> None:
        self.long_passes += passed and bool(siblings) and len(outline.lines) >= LONG
        if repeats:
            self._failure_repeats |= not passed and len(outline.lines) >= LONG
        elif agreeing := [outline.lines_in_common(each) for each in siblings if outline.lines]:
            self._parted += 1
            self._parted_soon += max(agreeing) <= _SOON
            self._failures_parted += not passed

    @property
    def rule_out_long_repeats(self) -> bool:
        """Nobody copies a failure, so one that repeats shows that this run's models can."""
        is_enough = self._parted >= _LEAST_PARTED and self._failures_parted >= _LEAST_FAILURES
        return is_enough and self._parted_soon >= 0.75 * self._parted and not self._failure_repeats
