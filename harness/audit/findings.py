"""What an audit can find, and the status that follows."""

from collections.abc import Iterable
from typing import Literal

from msgspec import UNSET, Struct, UnsetType

Status = Literal["verified", "nonstandard", "doubtful", "mismatched", "unchecked"]
#: Raise it when the audit would give a stored run other rows. A site then audits its older runs again.
AUDIT_VERSION = 7

CODES: dict[str, Status] = {
    "unsupported": "unchecked",
    "reward_differs": "mismatched",
    "output_differs": "mismatched",
    "bad_transcript": "mismatched",
    "implausible_play": "doubtful",
    "tasks_missing": "nonstandard",
    "trials_uneven": "nonstandard",
    "trials_repeated": "nonstandard",
    "tasks_changed": "nonstandard",
    "policy_changed": "nonstandard",
    "simulator_changed": "nonstandard",
    "simulator_failed": "nonstandard",
    "retrieval_changed": "nonstandard",
    "limits_raised": "nonstandard",
    "custom_agent": "nonstandard",
    "settings_unknown": "nonstandard",
    "judge_incomplete": "nonstandard",
    "unusual_trials": "verified",
    "simulator_errors": "verified",
    "provider_refused": "verified",
    "trials_restarted": "verified",
    "infrastructure_errors": "verified",
    "judge_trusted": "verified",
    "retrieval_trusted": "verified",
    "secrets_removed": "verified",
}
#: The departures that touch only the agent. It alone is sent the policy, so a changed one is a changed prompt.
_OF_THE_AGENT = {"custom_agent", "policy_changed"}
_RANK = {code: rank for rank, code in enumerate(CODES)}


class Finding(Struct):
    code: str
    message: str
    task_id: str | None = None
    trial: int | None = None
    turn: int | None = None
    #: For `implausible_play` and `unusual_trials`: which sign of unreal play it is.
    sign: str | UnsetType = UNSET


def worst_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: _RANK[finding.code])


def only_agent_differs(codes: Iterable[str]) -> bool:
    """Whether findings with these codes make a run nonstandard for its agent or its prompt, and for nothing else."""
    departures = {code for code in codes if CODES[code] not in ("verified", "doubtful")}
    return bool(departures) and departures <= _OF_THE_AGENT


def status_of(findings: Iterable[Finding]) -> Status:
    worst = min(findings, key=lambda finding: _RANK[finding.code], default=None)
    return CODES[worst.code] if worst else "verified"
