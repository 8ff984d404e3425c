"""What an audit can find, and the status that follows."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

Status = Literal["verified", "nonstandard", "mismatched", "unchecked"]

CODES: dict[str, Status] = {
    "unsupported": "unchecked",
    "reward_differs": "mismatched",
    "output_differs": "mismatched",
    "bad_transcript": "mismatched",
    "tasks_missing": "nonstandard",
    "trials_uneven": "nonstandard",
    "trials_repeated": "nonstandard",
    "tasks_changed": "nonstandard",
    "policy_changed": "nonstandard",
    "simulator_changed": "nonstandard",
    "limits_raised": "nonstandard",
    "custom_agent": "nonstandard",
    "settings_unknown": "nonstandard",
    "judge_incomplete": "nonstandard",
    "infrastructure_errors": "verified",
    "judge_trusted": "verified",
    "secrets_removed": "verified",
}
_RANK = {code: rank for rank, code in enumerate(CODES)}


class Finding(Struct):
    code: str
    message: str
    task_id: str | None = None
    trial: int | None = None
    turn: int | None = None


def worst_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: _RANK[finding.code])


def status_of(findings: Iterable[Finding]) -> Status:
    worst = min(findings, key=lambda finding: _RANK[finding.code], default=None)
    return CODES[worst.code] if worst else "verified"
