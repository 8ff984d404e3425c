"""Choosing which tasks to compose."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice
from random import Random

from domains.telecom.issues import ISSUES, PERSONAS, Recipe


class RequestError(ValueError):
    """The tasks asked for do not exist. The message says what does."""


def catalogue() -> list[Recipe]:
    """Every combination of faults once, with no persona yet."""
    return [Recipe(issue, atoms, "None") for issue in ISSUES.values() for atoms in issue.combinations()]


def sample(
    random: Random,
    count: int,
    *,
    issues: Collection[str],
    fault_counts: Collection[int],
    personas: Collection[str],
    public: Iterable[Recipe],
) -> list[Recipe]:
    """`count` recipes, none with the faults of a public one. An empty filter allows everything."""
    if count < 1:
        raise RequestError(f"The number of tasks must be at least 1, not {count}.")
    issues, personas = _chosen("issue type", issues, list(ISSUES)), _chosen("persona", personas, PERSONAS)
    known = {recipe.problem for recipe in public}
    fresh = [recipe for recipe in catalogue() if recipe.issue.name in issues and recipe.problem not in known]
    sizes = sorted({len(recipe.atoms) for recipe in fresh})
    pool = [recipe for recipe in fresh if not fault_counts or len(recipe.atoms) in fault_counts]
    if not pool:
        raise RequestError(
            f"Outside the base split, no task of type {_listed(issues)} has {_listed(sorted(fault_counts))} faults. "
            f"They have {_listed(sizes)}."
        )
    if count > (most := len(pool) * len(personas)):
        raise RequestError(
            f"Outside the base split, only {most:,} tasks fit this request, not {count:,}. "
            "Ask for fewer, or allow more issue types, numbers of faults or personas."
        )
    # Each problem is used once before any comes back under another persona.
    order = list(islice(_spread(random, pool), count))
    turns = random.sample(personas, len(personas))
    return [
        order[index % len(order)]._replace(persona=turns[(index % len(order) + index // len(order)) % len(turns)])
        for index in range(count)
    ]


def matching(random: Random, models: Iterable[Recipe], *, public: Collection[Recipe]) -> list[Recipe]:
    """For each model, a recipe with the same issue type, number of faults and persona.

    For some sizes the public tasks use every combination of faults. Only then is one of theirs taken, and never
    under the persona that they give it.
    """
    recipes = {recipe.problem: recipe for recipe in catalogue()}
    bins = defaultdict(list)
    for each in random.sample(list(recipes), len(recipes)):
        bins[recipes[each].issue.name, len(recipes[each].atoms)].append(each)
    known = {recipe.problem for recipe in public}
    taken = {(recipe.problem, recipe.persona) for recipe in public}
    uses: Counter[tuple[str, ...]] = Counter()
    chosen = []
    for model in models:
        free = (each for each in bins[model.issue.name, len(model.atoms)] if (each, model.persona) not in taken)
        problem = min(free, key=lambda each: (each in known, uses[each]), default=None)
        if problem is None:
            raise RequestError(f"There are too few fresh tasks like {model.id}.")
        taken.add((problem, model.persona))
        uses[problem] += 1
        chosen.append(recipes[problem]._replace(persona=model.persona))
    return chosen


def _spread(random: Random, pool: list[Recipe]) -> Iterator[Recipe]:
    """The pool in a random order that is fair to each issue type and size. Nine in ten combinations are MMS."""
    bins: dict[str, dict[int, list[Recipe]]] = defaultdict(lambda: defaultdict(list))
    for recipe in random.sample(pool, len(pool)):
        bins[recipe.issue.name][len(recipe.atoms)].append(recipe)
    while bins:
        for issue, sizes in list(bins.items()):
            size = random.choice(list(sizes))
            yield sizes[size].pop()
            if not sizes[size]:
                del sizes[size]
            if not sizes:
                del bins[issue]


def _chosen(kind: str, wanted: Collection[str], known: Sequence[str]) -> list[str]:
    if unknown := [name for name in wanted if name not in known]:
        raise RequestError(f"There is no {kind} {unknown[0]!r}. Choose from {_listed(known)}.")
    return [name for name in known if name in wanted or not wanted]


def _listed(items: Iterable[object]) -> str:
    *rest, last = map(str, items)
    return f"{', '.join(rest)} or {last}" if rest else last
