"""What a figure was measured on, in one form for claims and runs. An empty setting is unstated."""

from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from domains import registry
from domains.data import DataError
from harness.results.model_names import model_key, snapshot_of
from leaderboard.models import Claim, Run

#: Scores that differ in one of these measure different things.
DEFINING = ("modality", "edition", "split", "mode", "model snapshot")
#: What a bare figure for a domain is taken to mean.
_USUAL = {"split": "base", "mode": "default"}


class ClaimDifference(NamedTuple):
    setting: str
    claimed: str
    other: str

    @property
    def is_stated(self) -> bool:
        return bool(self.claimed and self.other)


class StatedSettings(dict[str, str]):
    def as_usual(self) -> "StatedSettings":
        return StatedSettings({name: value or _USUAL.get(name, "") for name, value in self.items()})

    def differences(self, other: "StatedSettings") -> list[ClaimDifference]:
        """The settings that differ, and those that only one side states."""
        differing = (name for name in self if _plain(name, self[name]) != _plain(name, other[name]))
        return [ClaimDifference(name, self[name], other[name]) for name in differing]

    def conflicts(self, other: "StatedSettings", among: tuple[str, ...]) -> list[ClaimDifference]:
        return [each for each in self.differences(other) if each.is_stated and each.setting in among]

    @property
    def unusual(self) -> list[str]:
        """What a short label must say, so that the figure is not taken for the usual one."""
        usual = _USUAL | {"modality": "text", "agent": Claim.Agent.STANDARD.label}
        named = {"split": f"{self['split']} split"}
        return [named.get(name, self[name]) for name, value in usual.items() if self[name] not in ("", value)]


def _plain(setting: str, value: str) -> str:
    """A setting's value in the form that is compared. A remark in brackets is no part of a simulator's name."""
    return model_key(value.partition("(")[0]) if setting == "user simulator" and value else value.lower()


def of_claim(claim: Claim) -> StatedSettings:
    editions = registry.editions(claim.domain) if claim.domain in registry.BUILT_IN else []
    return StatedSettings(
        {
            "modality": "voice" if claim.voice else "text",
            "edition": claim.edition or (editions[0].edition if len(editions) == 1 else ""),
            "split": claim.split,
            "mode": claim.mode,
            "model snapshot": snapshot_of(claim.model_name),
            "agent": claim.get_agent_display(),
            "trials": str(claim.trials or ""),
            "user simulator": claim.simulator,
            "reasoning effort": claim.reasoning_effort,
        }
    )


def of_run(run: Run) -> StatedSettings:
    return StatedSettings(
        {
            "modality": "voice" if run.settings.get("voice") else "text",
            "edition": run.edition,
            "split": run.split,
            "mode": run.mode,
            "model snapshot": snapshot_of(run.settings.get("agent_llm") or run.model_name),
            "agent": Claim.Agent.STANDARD.label if run.status == Run.Status.VERIFIED else "",
            "trials": str(trials_of(run) or ""),
            "user simulator": run.simulator_as_written,
            "reasoning effort": run.reasoning_effort,
        }
    )


def trials_of(run: Run) -> int | None:
    """The number of trials a task, when every task has as many."""
    return run.trial_count // run.task_count if run.task_count and not run.trial_count % run.task_count else None


def task_count(claim: Claim) -> int | None:
    """A claim's number of tasks: as stated, or else its split's, if every edition that it could be agrees."""
    with suppress(DataError):
        return claim.tasks or _split_size(claim.domain, claim.edition, claim.split or _USUAL["split"])
    return None


@lru_cache(maxsize=256)
def _split_size(domain: str, edition: str, split: str) -> int | None:
    """The number of tasks in a split. Remembered, since looking for a missing domain scans every package."""
    editions = [each for each in registry.editions(domain) if edition in ("", each.edition)]
    sizes = {len(each.splits.get(split, ())) for each in editions} - {0}
    return sizes.pop() if len(sizes) == 1 else None
