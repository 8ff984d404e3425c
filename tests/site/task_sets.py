"""Task sets made through the admin, and scripted runs on them."""

from types import SimpleNamespace

from django.utils.html import strip_tags

from domains import registry
from leaderboard.models import TaskSet
from tests import scripted

ADMIN = "/admin/leaderboard/taskset/"


def ask_for(client, way, **fields):
    given = {"name": "Own tasks", "slug": "own", "world": "telecom/2025", "is_private": True} | fields
    return client.post(f"{ADMIN}add/?from={way}", given, follow=True)


def make(client, way, **fields):
    page = ask_for(client, way, **fields)
    assert page.redirect_chain, page.context["errors"]
    return TaskSet.objects.latest("pk")


def refusal(client, way, **fields):
    before = TaskSet.objects.count()
    page = ask_for(client, way, **fields)
    assert (page.status_code, TaskSet.objects.count()) == (200, before)
    return " ".join(strip_tags(error) for errors in page.context["adminform"].form.errors.values() for error in errors)


def act(client, action, task_set, **fields):
    return client.post(ADMIN, {"action": action, "_selected_action": task_set.pk} | fields, follow=True)


def played(task_set, fails=lambda index, task: False, **names):
    """A results file for the whole set. Where `fails` says so, the agent does nothing and runs out of steps."""
    domain, tasks = registry.get(task_set.domain, task_set.edition), task_set.for_audit().tasks
    simulations = []
    for index, task in enumerate(tasks):
        simulations.append(trial := scripted.simulation(domain, task))
        if fails(index, task):
            trial |= {"termination_reason": "max_steps", "reward_info": {"reward": 0.0}}
            trial["messages"] = trial["messages"][:2]
    own = SimpleNamespace(name=domain.name, policy=domain.policy, tasks={task.id: task for task in tasks})
    return scripted.results(own, simulations, **names)
