"""Reruns whose results are given, for tests of what follows from them. `test_jobs` plays real ones."""

from django.contrib.auth.models import User

from leaderboard.models import Endpoint, Job, Run, TaskScore
from leaderboard.queries.jobs.likeness import MODELS
from leaderboard.queries.jobs.rerun_targets import target_of
from leaderboard.services.jobs import marks, reruns


def rerun(entry, score=None, *, trials=1, tasks=None, agent=None, user=None, arguments=None, declaration="", **options):
    """Starts a rerun as the admin's form does, with the entry's own models, and finishes it with about that score.

    It passes the tasks that a run passed first. With no `score`, it passes just those.
    """
    target = target_of(entry, options.get("edition", "2025"))
    named = [target.stated[name] or "unstated" for name in MODELS]
    specs = {
        "agent": Endpoint(litellm_name=agent or named[0], arguments=arguments or {}).spec(target.arguments["agent"]),
        "user": Endpoint(litellm_name=user or named[1]).spec(target.arguments["user"]),
    }
    job = Job(concurrency=1, started_by=User.objects.get_or_create(username="rerunner")[0])
    plan = target.replan(trials, tasks)
    started = reruns.start_rerun(job, target, plan, specs | {"judge": specs["user"]}, declaration)

    passed = {key for key, tally in target.tallies.items() if tally.passes}
    keys = sorted((task.id for task in plan.tasks), key=lambda key: key not in passed)
    count = len(passed & set(keys)) if score is None else round(score * len(keys))
    TaskScore.objects.bulk_create(
        TaskScore(run=job.run, task_key=key, passes=trials * (place < count), trials=trials)
        for place, key in enumerate(keys)
    )
    Run.objects.filter(pk=job.run_id).update(status="nonstandard", pass_k={"1": count / len(keys)}, is_public=False)
    Job.objects.filter(pk=job.pk).update(state=Job.State.DONE)
    marks.refresh(job.run)
    entry.refresh_from_db()
    return entry.outcomes.get(rerun=started)
