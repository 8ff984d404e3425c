"""Finds a run's passes that are copies of passes in a public run."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from django.contrib.auth.models import AnonymousUser

from harness.audit.signs.bounds import LEAST_TASKS, TAIL, binomial_tail
from harness.audit.signs.kinds import Sign
from harness.audit.signs.likeness import Likeness, Outline, is_cold
from harness.results.formats.stored import unpack
from harness.results.trajectory import SCORING_ENDINGS, Settings, Trajectory
from leaderboard.models import ModelAlias, Run, Trace, Transcript, Trial
from leaderboard.queries.runs.misfits import are_out_of_place

#: A pass is compared with this many others, those that share the most traces with it.
CANDIDATES = 3
_VALUES_IN_A_QUERY = 900
_HOW = {"marks": "has the call ids or the timestamps", "retouched": "has nearly the words", "words": "has the words"}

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
    took: bool
    #: Whether the trials are out of place in the other run alone.
    was_robbed: bool


def spliced(run: Run, settings: Settings, trials: Packed, traces: dict[int, set[int]]) -> Iterator[Sign]:
    """`traces` are those of its passes, by position. `run` need not be saved yet."""
    for source, copies, took, _ in _sharings(run, settings, trials, traces):
        why = "which was here first" if _is_earlier(source, run) else "and is out of place only in this run"
        for position, other, likeness, turn in copies if took else ():
            trial = trials[position][0]
            message = f"It {_HOW[likeness]} of trial {other.number} in run {source.pk}, {why}."
            kind = "spliced_words" if likeness == "words" else "spliced_trial"
            yield Sign(kind, trial.task_key, trial.number, turn, message)


def copiers(run: Run, settings: Settings, trials: Packed, traces: dict[int, set[int]]) -> list[Run]:
    """The public runs that seem to have taken passes from this one."""
    return [each.other for each in _sharings(run, settings, trials, traces) if each.was_robbed]


def _is_earlier(other: Run, run: Run) -> bool:
    return not run.pk or other.pk < run.pk


def _sharings(run: Run, settings: Settings, trials: Packed, traces: dict[int, set[int]]) -> Iterator[_Sharing]:
    by_source: defaultdict[int, list[_Copy]] = defaultdict(list)
    for copy in _copies(run, trials, traces):
        by_source[copy.source.run_id].append(copy)
    for other in Run.objects.filter(pk__in=by_source).order_by("pk"):
        copies = by_source[other.pk]
        names = settings.agent_llm, other.settings.get("agent_llm")
        is_same_model = not (names[0] and names[1]) or ModelAlias.objects.same_model(names[0], names[1])
        if is_same_model and is_cold(settings):
            copies = [copy for copy in copies if copy.likeness != "words"]
        # A run that is exported, extended, renamed or sent again brings its failures along.
        may_be_resent = is_same_model or other.owner_id == run.owner_id
        if not copies or (may_be_resent and not _took_only_passes(trials, other, len(copies))):
            continue
        # Each run is judged by its own version of the trials, which the other's sender cannot touch.
        odd_here = are_out_of_place({copy.position for copy in copies}, enumerate(packed for _, packed in trials))
        theirs = Transcript.objects.filter(trial__run=other).values_list("trial__position", "packed")
        odd_there = are_out_of_place({copy.source.position for copy in copies}, theirs.iterator())
        took = _is_earlier(other, run) if odd_here == odd_there else odd_here
        yield _Sharing(other, copies, took, was_robbed=odd_there and not odd_here)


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
