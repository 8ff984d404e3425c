"""Composing telecom tasks from atomic faults. Every task returned here has been proved."""

from collections.abc import Collection, Iterable
from functools import cache
from random import Random

import msgspec

from domains.state import Record, State
from domains.tasks import Action, Assertion, Criteria, FunctionCall, InitialData, InitialState, Task
from domains.telecom import MANUAL, household, selection
from domains.telecom.faults import PlannedCall, Subscriber, phone
from domains.telecom.issues import PERSONAS, Recipe
from domains.telecom.proof import prove
from domains.telecom.selection import RequestError

__all__ = ["RequestError", "generate", "generate_like", "official_personas", "rebuild_official"]


def generate(
    seed: int,
    count: int,
    *,
    issues: Collection[str] = (),
    fault_counts: Collection[int] = (),
    personas: Collection[str] = (),
    vary: bool = True,
) -> list[Task]:
    """`count` tasks whose faults no task of the base split has, spread evenly over what the filters allow.

    An empty filter allows everything. `vary` gives each task a customer of its own. The same arguments always give
    the same tasks. Raises `RequestError` if there are not that many.
    """
    random = _random(seed)
    recipes = selection.sample(
        random, count, issues=issues, fault_counts=fault_counts, personas=personas, public=_split("base")
    )
    return [_varied(recipe, random) if vary else compose(recipe) for recipe in recipes]


def generate_like(seed: int, split: str = "base", *, vary: bool = True) -> list[Task]:
    """Fresh tasks with the same mix of issue type, number of faults and persona as an official split."""
    random = _random(seed)
    recipes = selection.matching(random, _split(split), public=_split("base"))
    return [_varied(recipe, random) if vary else compose(recipe) for recipe in recipes]


def rebuild_official() -> list[Task]:
    """The official tasks, from the faults' descriptions. That they come out the same is the check on those."""
    # Which persona each was dealt is arbitrary, so that alone is looked up.
    personas = {recipe.problem: recipe.persona for recipe in _split("full")}
    return [compose(recipe._replace(persona=personas[recipe.problem])) for recipe in selection.catalogue()]


def official_personas() -> dict[str, str | None]:
    """The official personas' text, by name."""
    return {name: _wording()[1][name] for name in PERSONAS}


def compose(recipe: Recipe, who: Subscriber = household.OFFICIAL, agent_data: Record | None = None) -> Task:
    introduce = phone("set_user_info", name=who.name, phone_number=who.phone_number)
    causes = [introduce, *(step for atom in recipe.atoms for step in atom.cause)]
    task = _worded(recipe, who)
    task.initial_state = InitialState(
        initialization_data=InitialData(agent_data=agent_data) if agent_data else None,
        initialization_actions=[
            FunctionCall(env_type=step.side, func_name=step.name, arguments=step.arguments_for(who)) for step in causes
        ],
    )
    task.evaluation_criteria = _solution(recipe, who) if recipe.fixable else _transfer(recipe, who)
    prove(MANUAL, task, working=_assertions(recipe.issue.solved, who))
    return task


def _varied(recipe: Recipe, random: Random) -> Task:
    who, agent_data = household.invent(random, State(MANUAL.database))
    return compose(recipe._replace(variant=f"{random.getrandbits(32):08x}"), who, agent_data)


def _solution(recipe: Recipe, who: Subscriber) -> Criteria:
    fixes = [step for atom in recipe.atoms for step in atom.fix or ()]
    checks = [*recipe.issue.solved, *(step for atom in recipe.atoms for step in atom.assertions)]
    actions = [
        Action(action_id=f"{step.name}_{index}", requestor=step.side, name=step.name, arguments=step.arguments_for(who))
        for index, step in enumerate(fixes)
    ]
    return Criteria(actions=actions, env_assertions=_assertions(checks, who), reward_basis=["ENV_ASSERTION"])


def _transfer(recipe: Recipe, who: Subscriber) -> Criteria:
    return Criteria(
        actions=[_transfer_action()],
        env_assertions=_assertions(recipe.issue.unsolved, who),
        reward_basis=["ENV_ASSERTION", "ACTION"],
    )


def _assertions(steps: Iterable[PlannedCall], who: Subscriber) -> list[Assertion]:
    return [Assertion(env_type=step.side, func_name=step.name, arguments=step.arguments_for(who)) for step in steps]


def _worded(recipe: Recipe, who: Subscriber) -> Task:
    """A task with only its text. Wording moves scores, so it is an official task's, with the customer changed."""
    stories, personas = _wording()
    names = {household.OFFICIAL.name: who.name, household.OFFICIAL.phone_number: who.phone_number}
    story = household.renamed(stories[recipe.issue.name, recipe.abroad], names)
    task = msgspec.convert(story | {"id": recipe.id}, Task)
    task.user_scenario.persona = personas[recipe.persona]
    return task


@cache
def _wording() -> tuple[dict[tuple[str, bool], Record], dict[str, str | None]]:
    """The official text: of each issue at home and abroad, and of each persona."""
    stories, personas = {}, {}
    for recipe in _split("base"):
        task = MANUAL.tasks[recipe.id]
        text = {"description": task.description, "user_scenario": task.user_scenario, "ticket": task.ticket}
        stories[recipe.issue.name, recipe.abroad] = msgspec.to_builtins(text)
        personas[recipe.persona] = task.user_scenario.persona
    return stories, personas


def _transfer_action() -> Action:
    """The official transfer to a human, whose summary an oracle-plan agent is shown."""
    model = next(recipe for recipe in _split("base") if not recipe.fixable)
    return msgspec.convert(msgspec.to_builtins(MANUAL.tasks[model.id].actions[0]), Action)


@cache
def _split(name: str) -> list[Recipe]:
    if name not in MANUAL.splits:
        raise RequestError(f"Telecom has no split {name!r}. It has: {', '.join(MANUAL.splits)}.")
    return [recipe for recipe in map(Recipe.parse, MANUAL.splits[name]) if recipe]


def _random(seed: int) -> Random:
    # As text, because `Random` drops an integer's sign.
    return Random(str(seed))
