"""What a hosted run that backs a claim can say of it. It is weighed as a rerun is, but the site played only its user.

The site cannot see the agent, so the grant stands for it: staff's word that it is the one that the claim named then.
"""

from typing import NamedTuple

import msgspec

from harness.audit.conditions import check_header
from harness.results.trajectory import SETTING_NAMES, Settings
from leaderboard.models import Claim, Rerun, Run
from leaderboard.queries.jobs import likeness
from leaderboard.queries.jobs.likeness import AGENT_MODEL, REASONING, SPLIT, Described, Fit
from leaderboard.queries.jobs.rerun_targets import RerunTarget

NOUN = "witnessed run"
OUTWEIGHED = "It would not confirm the claim if pooled with the witnessed runs that can count only against it."
#: What `Rerun.tested` also holds for such a run: whose the claim was, and whether the player was a member of it.
CLAIMANT, BY_MEMBER = "claimant", "played by a member"
#: A claim for a custom agent discloses neither.
_UNDISCLOSED = ("simulator_changed", "limits_raised")


class HostedPlay(NamedTuple):
    """What a hosted run plays, or would."""

    settings: Settings
    edition: str
    #: Empty for tasks that make up no split.
    split: str
    task_set: int | None
    tasks: int

    @classmethod
    def of(cls, run: Run) -> "HostedPlay":
        return cls(msgspec.convert(run.settings, Settings), run.edition, run.split, run.task_set_id, run.task_count)


def fit(target: RerunTarget, play: HostedPlay, tested: Described) -> Fit:
    """Sets a hosted run against a claim as it stands. `tested` is what the claim stated at the grant."""
    settings = msgspec.structs.replace(play.settings, agent_args={})
    played = likeness.described(settings, play.edition, play.task_set, play.tasks, settings.num_trials or 1)
    played |= {name: value for name, value in tested.items() if _is_of_agent(name)}
    played[SPLIT] = target.plan.split if play.split == target.plan.whole_split else play.split or "some tasks"
    # What no claim can state is no difference.
    differences = [each for each in likeness.differences(target.stated, played, {}) if each.setting in target.stated]
    departures = (each.message for each in check_header(settings, target.plan.domain) if each.code in _UNDISCLOSED)
    obstacle = unbackable(target) or likeness.obstacle_in(differences, NOUN) or next(departures, "")
    return Fit(played, differences, obstacle)


def fit_of(rerun: Rerun, target: RerunTarget) -> Fit:
    found = fit(target, HostedPlay.of(rerun.job.run), rerun.tested)
    if isinstance(target.source, Claim) and _is_its_players(target.source, rerun):
        return found
    return found._replace(obstacle="It was played to back another claimant’s figure.")


def unbackable(target: RerunTarget) -> str:
    """Why no hosted run could decide this entry, if none could."""
    if not isinstance(target.source, Claim) or target.source.agent != Claim.Agent.CUSTOM:
        return "A witnessed run decides only a claim for a custom agent."
    if target.plan.mode != target.stated["mode"]:
        return f"The mode {target.stated['mode']} cannot be played here."
    return target.obstacle


def flaw_of(run: Run) -> str:
    """Why a witnessed run can count only against a claim, if that is so. Its player could have brought it about."""
    if run.standing == Run.Status.DOUBTFUL:
        return "The witnessed run is doubtful, and staff have not cleared it."
    return "" if run.differs_only_in_agent else "The witnessed run departs from the official conditions."


def _is_of_agent(setting: str) -> bool:
    return setting in (AGENT_MODEL, SETTING_NAMES["agent"], REASONING) or setting.startswith("agent's ")


def _is_its_players(claim: Claim, rerun: Rerun) -> bool:
    """Whether the claim is still that of whoever the player was granted to speak for, or takes the place of it."""
    accounts = {rerun.owner_id, rerun.job.run.owner_id} - {None}
    if claim.claimant.casefold() == rerun.tested[CLAIMANT].casefold():
        return claim == rerun.claim or claim.proposer_id in accounts or rerun.tested[BY_MEMBER]
    return not claim.claimant and claim != rerun.claim and claim.proposer_id in accounts
