"""The settings of stored claims and runs, in the form in which they are compared."""

from contextlib import suppress
from functools import lru_cache

from domains import registry
from domains.bridge.banking import retrieval_in
from domains.data import DataError
from harness.claims.settings import USUAL, StatedSettings, modality_of, mode_of, retrieval_of, simulator_of
from harness.results.model_names import snapshot_of
from leaderboard.models import Claim, Run


def of_claim(claim: Claim) -> StatedSettings:
    editions = registry.editions(claim.domain) if claim.domain in registry.BUILT_IN else []
    return StatedSettings(
        {
            "modality": modality_of(voice=claim.voice),
            "edition": claim.edition or (editions[0].edition if len(editions) == 1 else ""),
            "split": claim.split,
            "mode": mode_of(claim.mode, voice=claim.voice),
            "retrieval": retrieval_of(claim.retrieval) or retrieval_in(claim.edition),
            "model snapshot": snapshot_of(claim.model_name),
            "agent": claim.get_agent_display(),
            "trials": str(claim.trials or ""),
            "user simulator": simulator_of(claim.simulator, voice=claim.voice),
            "reasoning effort": claim.reasoning_effort,
        }
    )


def of_run(run: Run) -> StatedSettings:
    return StatedSettings(
        {
            "modality": modality_of(run.settings.get("variant", ""), voice=bool(run.settings.get("voice"))),
            "edition": run.edition,
            "split": run.split,
            "mode": run.mode,
            "retrieval": retrieval_in(run.edition),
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
        return claim.tasks or _split_size(claim.domain, claim.edition, claim.split or USUAL["split"])
    return None


@lru_cache(maxsize=256)
def _split_size(domain: str, edition: str, split: str) -> int | None:
    """The number of tasks in a split. Remembered, since looking for a missing domain scans every package."""
    editions = [each for each in registry.editions(domain) if edition in ("", each.edition)]
    sizes = {len(each.splits.get(split, ())) for each in editions} - {0}
    return sizes.pop() if len(sizes) == 1 else None
