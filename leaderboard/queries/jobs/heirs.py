"""Which entries a rerun bears on besides its own, so that a failed entry cannot be swapped for a clean one.

An heir has the tested run's transcripts, lightly edited at most, or takes the place of its owner's withdrawn entry,
under its labels or with its calls, or is a claim whose own transcripts were the withdrawn run.
"""

from collections.abc import Iterator
from hashlib import blake2b
from math import ceil

from django.db.models import Count, QuerySet

from domains.state import canonical
from harness.results.formats.stored import unpack
from harness.results.trajectory import Trajectory, is_pass
from leaderboard.models import Claim, Job, Rerun, Run, Trace

TRACES_KEPT = 200
#: The share of those that makes a run a copy. Unrelated real runs share up to 0.012, and edited ones 0.2 or more.
COPIED = 0.15
#: The share of its conduct that makes it one, whatever it says. Real runs of one model, with no user, share up to 0.7.
SAME_CONDUCT, LEAST_CONDUCT = 0.85, 10
_SENT = (Run.Origin.UPLOAD, Run.Origin.IMPORT)


def traces_of(run: Run) -> list[int]:
    values = Trace.objects.filter(trial__run=run).values_list("value", flat=True)
    return list(values.order_by("value").distinct()[:TRACES_KEPT])


def conduct_of(run: Run) -> set[str]:
    """A hash for each trial, of its task, its outcome and its calls, whatever their order, ids and free text."""
    hashes = set()
    for task, reward, packed in run.trials.values_list("task_key", "reward", "transcript__packed").iterator():
        calls = {
            canonical([call.name, {name: value for name, value in call.arguments.items() if not _is_prose(value)}])
            for message in (unpack(packed, Trajectory).messages if packed else ())
            for call in message.calls
        }
        if calls:
            done = b"".join([canonical([task, is_pass(reward)]), *sorted(calls)])
            hashes.add(blake2b(done, digest_size=8).hexdigest())
    return hashes


def _is_prose(value: object) -> bool:
    return isinstance(value, str) and " " in value


def reruns_reaching(entry: Run | Claim, unmatched: list[Rerun]) -> Iterator[tuple[Rerun, bool]]:
    """The reruns whose failure an entry would inherit, oldest first, each with whether that holds under any labels.

    `unmatched` are those of its own that do not play what it states now. Its owner may have renamed it since.
    """
    for rerun in _finished(Rerun.objects.filter(job__run__domain=entry.domain)).order_by("pk"):
        if rerun.entry == entry:
            if isinstance(entry, Run) and rerun in unmatched:
                yield rerun, True
        elif isinstance(entry, Run) and _copies(rerun).filter(pk=entry.pk).exists():
            yield rerun, _is_withdrawn(rerun)
        elif _replacements(rerun, type(entry)).filter(pk=entry.pk).exists() or _has_lost(entry, rerun):
            yield rerun, isinstance(entry, Run) and _acts_alike(entry, rerun)


def entries_reached_by(reruns: QuerySet[Rerun]) -> Iterator[Run | Claim]:
    """Every entry whose marks may rest on these reruns."""
    for rerun in reruns.select_related("job__run", "original", "claim"):
        if rerun.entry:
            yield rerun.entry
        yield from Run.objects.filter(outcomes__rerun=rerun)
        yield from Claim.objects.filter(outcomes__rerun=rerun)
        for heirs in (_copies(rerun), _replacements(rerun, Run), _replacements(rerun, Claim), rerun.backed.all()):
            yield from heirs


def withdrawn_after_rerun(owner_id: int, domain: str) -> list[Rerun]:
    """The reruns of a sender's withdrawn entries on a domain."""
    tested = Rerun.objects.filter(owner=owner_id, job__run__domain=domain)
    return list(filter(_is_withdrawn, _finished(tested)))


def _finished(reruns: QuerySet[Rerun]) -> QuerySet[Rerun]:
    return reruns.filter(job__state=Job.State.DONE).select_related("job__run", "original", "claim")


def _is_withdrawn(rerun: Rerun) -> bool:
    return rerun.entry is None or not rerun.entry.is_public


def _has_lost(entry: Run | Claim, rerun: Rerun) -> bool:
    return isinstance(entry, Claim) and _is_withdrawn(rerun) and rerun.backed.contains(entry)


def _acts_alike(run: Run, rerun: Rerun) -> bool:
    tested = rerun.conduct
    return len(tested) >= LEAST_CONDUCT and len(conduct_of(run).intersection(tested)) >= SAME_CONDUCT * len(tested)


def _copies(rerun: Rerun) -> QuerySet[Run]:
    if not rerun.traces:
        return Run.objects.none()
    shared = Trace.objects.filter(value__in=rerun.traces).values("trial__run").annotate(n=Count("value", distinct=True))
    copies = shared.filter(n__gte=ceil(COPIED * len(rerun.traces))).values("trial__run")
    return Run.objects.filter(pk__in=copies, origin__in=_SENT)


def _replacements(rerun: Rerun, kind: type[Run] | type[Claim]) -> QuerySet[Run] | QuerySet[Claim]:
    if rerun.is_witnessed:
        # Whose they are is for `witnessed.fit_of`.
        alike = Claim.objects.filter(domain=rerun.job.run.domain, agent=Claim.Agent.CUSTOM)
        return alike if kind is Claim and _is_withdrawn(rerun) else kind.objects.none()
    if not (rerun.owner_id and _is_withdrawn(rerun)):
        return kind.objects.none()
    later = {"domain": rerun.job.run.domain, "created__gte": rerun.job.created}
    if kind is Run:
        return Run.objects.filter(owner=rerun.owner_id, origin__in=_SENT, **later)
    return Claim.objects.filter(proposer=rerun.owner_id, **later)
