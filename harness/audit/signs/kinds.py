"""Every sign of unreal play, when it does not apply, and how often honest runs show it."""

from typing import NamedTuple

#: The passes in the real files that the signs were measured on. docs/verification.md has the figures.
REAL_PASSES = 648
#: For a sign that depends on a model's manner, which one weak or terse model can show far more than the rest.
MANNER = 0.1

_NO_USER = frozenset({"no-user", "no-user-oracle-plan"})
_ORACLE = frozenset({"oracle-plan", "no-user-oracle-plan"})
#: In speech, ids are spelt out and misheard, and a file has no messages of its own to check.
_VOICE = frozenset({"voice"})


class Sign(NamedTuple):
    """One sign, in one passed trial."""

    kind: str
    task_id: str
    trial: int
    turn: int | None
    message: str


class SignKind(NamedTuple):
    #: It showed in `real` of `among` real passes.
    real: int = 0
    among: int = REAL_PASSES
    #: The least rate that an honest run is allowed.
    allowance: float = 0.0
    #: The modes in which it is not looked for.
    off_in: frozenset[str] = frozenset()
    #: The code of a finding that accounts for it.
    explained_by: str = ""
    #: Whether a harness could do this to every trial. If failures show it as passes do, it is only a note.
    may_be_habit: bool = False


KINDS = {
    "unseen_id": SignKind(off_in=_ORACLE | _VOICE),
    "blind_fix": SignKind(allowance=MANNER, off_in=_ORACLE),
    "silent_agent": SignKind(allowance=MANNER, off_in=_NO_USER, explained_by="custom_agent"),
    "stock_agent": SignKind(allowance=MANNER, off_in=_NO_USER, explained_by="custom_agent"),
    "silent_user": SignKind(off_in=_NO_USER, explained_by="simulator_changed"),
    "stock_user": SignKind(allowance=MANNER, off_in=_NO_USER, explained_by="simulator_changed"),
    "user_names_tool": SignKind(off_in=_NO_USER | _ORACLE, explained_by="simulator_changed"),
    "user_knows_id": SignKind(off_in=_NO_USER | _VOICE, explained_by="simulator_changed"),
    "off_scenario": SignKind(allowance=MANNER, off_in=_NO_USER, explained_by="simulator_changed"),
    "pasted_scenario": SignKind(allowance=MANNER, off_in=_NO_USER, explained_by="simulator_changed", may_be_habit=True),
    "shared_marks": SignKind(),
    "retouched_copy": SignKind(),
    # Among the passes that follow another of their task, in the real runs whose user was sampled.
    "repeated_words": SignKind(among=125),
    # Among the passes that follow another of their task, in the small real runs that repeat themselves most.
    "repeated_at_zero": SignKind(4, among=10),
    # Among the long passes that follow another of their task, in the real runs at temperature 0.
    "long_repeat": SignKind(1, among=90, off_in=_NO_USER),
    "spliced_trial": SignKind(),
    "spliced_words": SignKind(allowance=MANNER),
    "turn_gap": SignKind(off_in=_VOICE, may_be_habit=True),
    "edited_reply": SignKind(off_in=_VOICE, may_be_habit=True),
    "contrary_breakdown": SignKind(),
    "cost_below_sum": SignKind(off_in=_VOICE),
    "cost_above_sum": SignKind(off_in=_VOICE, may_be_habit=True),
    "chosen_seed": SignKind(),
}
#: The signs that one of a run's trials was copied from another.
REPEATS = ("shared_marks", "retouched_copy", "repeated_words", "repeated_at_zero", "long_repeat")
