"""A model's score on a public split, beside its score on fresh tasks with the same mix."""

from collections.abc import Iterable
from typing import NamedTuple

from harness.audit.pairing import family
from harness.scoring.statistics import Estimate, Gap, gap
from leaderboard.models import Run, TaskSet
from leaderboard.queries.boards.comparisons import SettingDifference


class Holdout(NamedTuple):
    task_set: TaskSet
    fresh: Run
    #: None while the model has no verified run on the split.
    public: Run | None
    k: int

    @property
    def fresh_score(self) -> Estimate:
        return self.fresh.scores.estimates[self.k]

    @property
    def public_score(self) -> Estimate | None:
        return self.public.scores.estimates[self.k] if self.public else None

    @property
    def gap(self) -> Gap | None:
        """The score on fresh tasks less that on the public split."""
        return gap(self.fresh_score, public) if (public := self.public_score) else None

    @property
    def differences(self) -> list[SettingDifference]:
        """The settings in which the two runs differ, each with the public run's value first."""
        return _differences(self.public, self.fresh) if self.public else []


def holdouts(runs: Iterable[Run], k: int = 1) -> list[Holdout]:
    """Pairs one model's runs on fresh tasks with its nearest runs on the public split.

    `runs` come newest first. Of several that are alike the newest counts, as the best would flatter.
    """
    ranked = [run for run in runs if run.ranks and k in run.scores.estimates]
    found: dict[object, Holdout] = {}
    for run in ranked:
        if run.task_set and run.task_set.like_split:
            public = _nearest(run, run.task_set.like_split, ranked)
            found.setdefault((run.task_set_id, *_conditions(run).values()), Holdout(run.task_set, run, public, k))
    return sorted(found.values(), key=lambda each: (not each.public, len(each.differences)))


def _nearest(fresh: Run, split: str, runs: list[Run]) -> Run | None:
    def unlikeness(run: Run) -> list[bool]:
        return [ours != theirs for ours, theirs in zip(_conditions(run).values(), wanted, strict=True)]

    wanted = _conditions(fresh).values()
    tasks = family(fresh.domain), split
    on_split = (run for run in runs if not run.task_set_id and (family(run.domain), run.split) == tasks)
    return min(on_split, key=unlikeness, default=None)


def _conditions(run: Run) -> dict[str, str]:
    """How a run was played, with the settings that move a score most first."""
    return {
        "mode": run.mode,
        "user simulator": (run.simulator or "unknown") if run.has_user else "none",
        "policy": run.domain,
        "edition": run.edition,
        "reasoning effort": run.reasoning_effort or "not stated",
    }


def _differences(public: Run, fresh: Run) -> list[SettingDifference]:
    theirs, ours = _conditions(public), _conditions(fresh)
    differing = [name for name in ours if theirs[name] != ours[name]]
    for run, settings in (public, theirs), (fresh, ours):
        # Simulators are compared by key, and shown as they are spelt.
        settings["user simulator"] = run.simulator_name or settings["user simulator"]
    return [SettingDifference(name, theirs[name], ours[name]) for name in differing]
