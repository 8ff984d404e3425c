"""The installation's answers for one trial, kept so that the trial can be replayed where there is no installation."""

from typing import Any

import msgspec
from msgspec import Raw, Struct

from domains.bridge import BridgeError
from domains.bridge.protocol import StepAnswer, WorldDescription
from domains.bridge.remote import Answerer, Place


class _Stored(Struct):
    description: WorldDescription
    answers: dict[str, Raw]


class Recording:
    """Answers from what it holds. With a `source`, it asks that for the rest, and holds those too.

    Sites store these under the names of their places, so the requests in `remote.py` must keep their form.
    """

    def __init__(self, stored: _Stored, source: Answerer | None = None) -> None:
        self._stored, self._source = stored, source
        self.description = stored.description

    @classmethod
    def of(cls, source: Answerer) -> "Recording":
        # The run's header has the policy.
        return cls(_Stored(msgspec.structs.replace(source.description, policy=""), {}), source)

    @classmethod
    def read(cls, encoded: Raw) -> "Recording":
        return cls(msgspec.json.decode(encoded, type=_Stored))

    def encoded(self) -> Raw:
        return Raw(msgspec.json.encode(self._stored))

    def answer(self, place: Place) -> Raw:
        answers = self._stored.answers
        if place.name not in answers:
            if not self._source:
                raise BridgeError("The trial's recording lacks a call. `tauboard reverify` makes it again.")
            answers[place.name] = Raw(bytes(self._source.answer(place)))
        return answers[place.name]

    def retrieve(self, name: str, arguments: dict[str, Any], earlier: list[dict[str, Any]] | None) -> StepAnswer:
        raise BridgeError("A recording cannot be played live.")
