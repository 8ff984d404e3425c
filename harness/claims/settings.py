"""What a figure was measured on, in one form for claims and runs. An empty setting is unstated."""

from typing import NamedTuple

from harness.results.model_names import model_key
from harness.results.voice import REGULAR

#: Scores that differ in one of these measure different things.
DEFINING = ("modality", "edition", "split", "mode", "retrieval", "model snapshot")
#: What a bare figure for a domain is taken to mean.
USUAL = {"split": "base", "mode": "default"}
STANDARD_AGENT = "standard (tool calling)"
#: The labels that the official form suggests, and the configurations that they stand for.
_RETRIEVALS = {"terminal": "terminal_use", "text-emb-3-large": "openai_embeddings", "qwen3-emb": "qwen_embeddings"}


def mode_of(stated: str, *, voice: bool) -> str:
    return "voice" if voice else stated


def modality_of(complexity: str = REGULAR, *, voice: bool) -> str:
    """Names a run's or claim's modality.

    A voice figure is taken to be at the one speech complexity that the official board accepts.
    """
    return ("voice" if complexity in ("", REGULAR) else f"voice ({complexity} speech)") if voice else "text"


def simulator_of(stated: str, *, voice: bool) -> str:
    """The official board names the voice simulator by its version, where a results file names its model."""
    return "gpt-4.1" if voice and stated == "v1.0" else stated


def retrieval_of(stated: str) -> str:
    return _RETRIEVALS.get(stated.lower(), stated.lower())


class ClaimDifference(NamedTuple):
    setting: str
    claimed: str
    other: str

    @property
    def is_stated(self) -> bool:
        return bool(self.claimed and self.other)

    @property
    def sentence(self) -> str:
        return f"The run differs from the claim in its {self.setting}: {self.other}, against {self.claimed}."


class StatedSettings(dict[str, str]):
    def as_usual(self) -> "StatedSettings":
        return StatedSettings({name: value or USUAL.get(name, "") for name, value in self.items()})

    def differences(self, other: "StatedSettings") -> list[ClaimDifference]:
        """The settings that differ, and those that only one side states."""
        differing = (name for name in self if _plain(name, self[name]) != _plain(name, other[name]))
        return [ClaimDifference(name, self[name], other[name]) for name in differing]

    def conflicts(self, other: "StatedSettings", among: tuple[str, ...]) -> list[ClaimDifference]:
        return [each for each in self.differences(other) if each.is_stated and each.setting in among]

    @property
    def unusual(self) -> list[str]:
        """What a short label must say, so that the figure is not taken for the usual one."""
        usual = USUAL | {"modality": "text", "agent": STANDARD_AGENT}
        named = {"split": f"{self['split']} split"}
        labels = (named.get(name, self[name]) for name, value in usual.items() if self[name] not in ("", value))
        return list(dict.fromkeys(labels))


def _plain(setting: str, value: str) -> str:
    """A setting's value in the form that is compared. A remark in brackets is no part of a simulator's name."""
    return model_key(value.partition("(")[0]) if setting == "user simulator" and value else value.lower()
