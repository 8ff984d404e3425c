"""Finds a run's passes that are copies of passes in a run which was public before it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from django.contrib.auth.models import AnonymousUser

from harness.audit.signs.bounds import TAIL, binomial_tail
from harness.audit.signs.kinds import Sign
from harness.audit.signs.likeness import Likeness, Outline, is_cold
from harness.results.formats.stored import unpack
from harness.results.trajectory import SCORING_ENDINGS, Settings, Trajectory
from leaderboard.models import ModelAlias, Run, Trace, Transcript, Trial

#: A pass is compared with this many others, those that share the most traces with it.
CANDIDATES = 3
_VALUES_IN_A_QUERY = 900
_SAMPLED = 10
_HOW = {"marks": "has the call ids or the timestamps", "retouched": "has nearly the words", "words": "has the words"}

#: A run's trials in order, each with its packed transcript.
Packed = Sequence[tuple[Trial, bytes]]


class _Copy(NamedTuple):
    position: int
    source: Trial
    likeness: Likeness
    turn: int | None


def spliced(run: Run, settings: Settings, trials: Packed, traces: dict[int, set[int]]) -> Iterator[Sign]:
    """`traces` are those of its passes, by position. `run` need not be saved yet."""
    by_source: defaultdict[int, list[_Copy]] = defaultdict(list)
    for copy in _copies(run, trials, traces):
        by_source[copy.source.run_id].append(copy)
    for source in Run.objects.filter(pk__in=by_source).order_by("pk"):
        copies = by_source[source.pk]
        names = settings.agent_llm, source.settings.get("agent_llm")
        is_same_model = not (names[0] and names[1]) or ModelAlias.objects.same_model(names[0], names[1])
        if is_same_model and is_cold(settings):
            copies = [copy for copy in copies if copy.likeness != "words"]
        # A run that is exported, extended, renamed or sent again brings its failures along.
        may_be_resent = is_same_model or source.owner_id == run.owner_id
        if not copies or (may_be_resent and not _took_only_passes(trials, source, len(copies))):
            continue
        if _is_original(trials, source, copies):
            continue
        for position, other, likeness, turn in copies:
            trial = trials[position][0]
            message = f"It {_HOW[likeness]} of trial {other.number} in run {source.pk}, which was here first."
            kind = "spliced_words" if likeness == "words" else "spliced_trial"
            yield Sign(kind, trial.task_key, trial.number, turn, message)


def _copies(run: Run, trials: Packed, traces: dict[int, set[int]]) -> Iterator[_Copy]:
    earlier = Run.objects.open_to(AnonymousUser()).filter(domain=run.domain).exclude(status=Run.Status.DOUBTFUL)
    earlier = earlier.filter(pk__lt=run.pk) if run.pk else earlier
    holders = defaultdict(list)
    for position, values in traces.items():
        for value in values:
            holders[value].append(position)
    shared: defaultdict[int, Counter[int]] = defaultdict(Counter)
    wanted = list(holders)
    for start in range(0, len(wanted), _VALUES_IN_A_QUERY):
        found = Trace.objects.filter(value__in=wanted[start : start + _VALUES_IN_A_QUERY], trial__run__in=earlier)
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
    """Whether the run has far fewer of the source's failures than a fair draw of this many passes would bring."""

    def mark(trial: Trial) -> tuple[str, str | int]:
        return trial.task_key, trial.digest or trial.turns

    tasks, held = {trial.task_key for trial, _ in trials}, {mark(trial) for trial, _ in trials if not trial.passed}
    theirs = [trial for trial in source.trials.filter(ending__in=SCORING_ENDINGS) if trial.task_key in tasks]
    failures = [trial for trial in theirs if not trial.passed]
    drawn = passes + sum(mark(trial) in held for trial in failures)
    return bool(failures) and binomial_tail(passes, drawn, 1 - len(failures) / len(theirs)) < TAIL


def _is_original(trials: Packed, source: Run, copies: list[_Copy]) -> bool:
    """Whether the shared trials have call ids in the style of this run's failures, and not of the source's.

    Then the source took them from this run, which was public elsewhere before it came here.
    """
    failed = Transcript.objects.filter(trial__run=source, trial__reward=0).exclude(trial__tools="")
    theirs = _id_styles(failed.order_by("pk").values_list("packed", flat=True)[:_SAMPLED])
    ours = _id_styles([packed for trial, packed in trials if trial.tools and not trial.passed][:_SAMPLED])
    shared = _id_styles(trials[copy.position][1] for copy in copies[:_SAMPLED])
    return bool(shared and theirs) and shared <= ours and not shared <= theirs


def _id_styles(transcripts: Iterable[bytes | memoryview]) -> set[tuple[str, int]]:
    messages = (message for packed in transcripts for message in unpack(packed, Trajectory).messages)
    ids = (call.id for message in messages if message.role == "assistant" for call in message.calls)
    return {("".join(re.findall(r"^[a-z]{4,}[_-]", each)), len(each)) for each in ids}
