"""Finds the passes that a run shares with a public run, and says which of the two seems to have taken them."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from django.contrib.auth.models import AnonymousUser
from django.utils.timezone import now

from harness.audit.signs.bounds import LEAST_TASKS, TAIL, binomial_tail
from harness.audit.signs.kinds import Sign
from harness.audit.signs.likeness import Likeness, Outline, is_cold
from harness.results.formats.stored import unpack
from harness.results.trajectory import SCORING_ENDINGS, Settings, Trajectory
from leaderboard.models import ModelAlias, Run, Trace, Transcript, Trial
from leaderboard.queries.runs.misfits import Holding

#: A pass is compared with this many others, those that share the most traces with it.
CANDIDATES = 3
_VALUES_IN_A_QUERY = 900
_HOW = {"marks": "has the call ids or the timestamps", "retouched": "has nearly the words", "words": "has the words"}
_WORDED = "are worded like the rest of that run, and unlike the rest of this one"
_PLAYED_HERE = "were played by this site, in that run"
_DATED = "are dated here after that run reached this site"
_LATER = "reached this site first in that run, and nothing else shows which of the two played them"
#: These say only which run had a dialogue first. One model, under two names, may still have played it twice.
_OF_ORDER = (_PLAYED_HERE, _DATED, _LATER)

#: A run's trials in order, each with its packed transcript.
Packed = Sequence[tuple[Trial, bytes]]


class _Copy(NamedTuple):
    position: int
    source: Trial
    likeness: Likeness
    turn: int | None


class _Sharing(NamedTuple):
    other: Run
    copies: list[_Copy]
    #: What shows that this run took them, and what shows that the other did. Either may be empty.
    against_here: str
    against_there: str


def spliced(run: Run, settings: Settings, trials: Packed, traces: dict[int, set[int]]) -> Iterator[Sign]:
    """`traces` are those of its passes, by position. `run` need not be saved yet."""
    for source, copies, against_here, _ in _sharings(run, settings, trials, traces):
        for position, other, likeness, turn in copies if against_here else ():
            trial = trials[position][0]
            message = (
                f"It {_HOW[likeness]} of trial {other.number} in run {source.pk}. The shared trials {against_here}."
            )
            kind = "spliced_words" if likeness == "words" and against_here in _OF_ORDER else "spliced_trial"
            yield Sign(kind, trial.task_key, trial.number, turn, message)


def copiers(run: Run, settings: Settings, trials: Packed, traces: dict[int, set[int]]) -> list[Run]:
    """The public runs that seem to have taken passes from this one."""
    return [each.other for each in _sharings(run, settings, trials, traces) if each.against_there]


def _sharings(run: Run, settings: Settings, trials: Packed, traces: dict[int, set[int]]) -> Iterator[_Sharing]:
    by_source: defaultdict[int, list[_Copy]] = defaultdict(list)
    for copy in _copies(run, trials, traces):
        by_source[copy.source.run_id].append(copy)
    for other in Run.objects.filter(pk__in=by_source).order_by("pk"):
        copies = by_source[other.pk]
        names = settings.agent_llm or "", other.settings.get("agent_llm") or ""
        # A hosted run's name is its agent's, and any model may stand behind that.
        is_unnamed = run.origin == Run.Origin.HOSTED or not all(names)
        is_same_model = is_unnamed or ModelAlias.objects.same_model(*names)
        if is_same_model and is_cold(settings):
            copies = [copy for copy in copies if copy.likeness != "words"]
        # A run that is exported, extended, renamed or sent again brings its failures along.
        may_be_resent = is_same_model or other.owner_id == run.owner_id
        if not copies or (may_be_resent and not _took_only_passes(trials, other, len(copies))):
            continue
        here = Holding({copy.position for copy in copies}, enumerate(packed for _, packed in trials))
        theirs = Transcript.objects.filter(trial__run=other).values_list("trial__position", "packed")
        there = Holding({copy.source.position for copy in copies}, theirs.iterator())
        against_here, against_there = _evidence(here, run, other), _evidence(there, other, run)
        if not against_here and not against_there:
            against_here = _WORDED if here.is_worded_like(there) else ""
            against_there = _WORDED if there.is_worded_like(here) else ""
        if not against_here and not against_there:
            # Weak evidence, but both cannot be true, and to rank both would let anyone resend a run as their own.
            against_here, against_there = ("", _LATER) if run.pk and run.pk < other.pk else (_LATER, "")
        yield _Sharing(other, copies, against_here, against_there)


def _evidence(holding: Holding, run: Run, other: Run) -> str:
    if _was_played_here(run, before=other):
        return ""
    if misfit := holding.misfit():
        return misfit
    if _was_played_here(other, before=run):
        return _PLAYED_HERE
    return _DATED if holding.postdates(other.created or now()) else ""


def _was_played_here(run: Run, *, before: Run) -> bool:
    """An outside agent could recite a run that was here already, so a witnessed one must also have ended first."""
    if run.origin != Run.Origin.HOSTED:
        return run.is_own_play
    stored = Trial.objects.filter(run__in=[each.pk for each in (run, before) if each.pk]).order_by("pk")
    return stored.values_list("run", flat=True).first() == run.pk


def _copies(run: Run, trials: Packed, traces: dict[int, set[int]]) -> Iterator[_Copy]:
    public = Run.objects.open_to(AnonymousUser()).filter(domain=run.domain).exclude(status=Run.Status.DOUBTFUL)
    public = public.exclude(pk=run.pk) if run.pk else public
    holders = defaultdict(list)
    for position, values in traces.items():
        for value in values:
            holders[value].append(position)
    shared: defaultdict[int, Counter[int]] = defaultdict(Counter)
    wanted = list(holders)
    for start in range(0, len(wanted), _VALUES_IN_A_QUERY):
        found = Trace.objects.filter(value__in=wanted[start : start + _VALUES_IN_A_QUERY], trial__run__in=public)
        for value, pk in found.order_by("trial").values_list("value", "trial"):
            for position in holders[value]:
                shared[position][pk] += 1
    likely = {position: [pk for pk, _ in counts.most_common(CANDIDATES)] for position, counts in shared.items()}
    others = Trial.objects.select_related("transcript").in_bulk({pk for pks in likely.values() for pk in pks})
    for position, pks in sorted(likely.items()):
        outline = Outline(unpack(trials[position][1], Trajectory))
        for other in (others[pk] for pk in sorted(pks) if pk in others):
            if likeness := outline.likeness(Outline(unpack(other.transcript.packed, Trajectory))):
                yield _Copy(position, other, likeness, outline.turn)
                break


def _took_only_passes(trials: Packed, source: Run, passes: int) -> bool:
    """Whether the run has other trials in place of the source's failures, or far fewer of them than a fair draw."""

    def marks(trial: Trial) -> set[object]:
        """Its digest changes when ids are scrubbed, and its number when trials are picked."""
        shape = trial.task_key, trial.number, trial.turns, trial.tools
        return {shape, trial.digest or shape}

    places = {(trial.task_key, trial.number) for trial, _ in trials}
    tasks, held = {key for key, _ in places}, {mark for trial, _ in trials if not trial.passed for mark in marks(trial)}
    theirs = [trial for trial in source.trials.filter(ending__in=SCORING_ENDINGS) if trial.task_key in tasks]
    failures = [trial for trial in theirs if not trial.passed]
    brought = sum(not held.isdisjoint(marks(trial)) for trial in failures)
    due = sum((trial.task_key, trial.number) in places for trial in failures)
    if due >= LEAST_TASKS and brought < due / 3:
        return True
    return bool(failures) and binomial_tail(passes, passes + brought, 1 - len(failures) / len(theirs)) < TAIL
