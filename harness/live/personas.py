"""The manner that `--user-persona` gives to the simulated user of a whole run."""

import math
import random
from typing import Any

from harness.live.specs import SpecError

#: `interrupt_tendency` is accepted, and only a voice user has a use for it.
_VALUES = {"verbosity": ("standard", "minimal"), "interrupt_tendency": ("waits", "interrupts", None)}


def resolve(persona: dict[str, Any], seed: int) -> dict[str, Any]:
    """What a run records of a persona. A value that is given by weights is drawn once, from the run's seed."""
    for name, given in persona.items():
        if name not in _VALUES:
            raise SpecError(f"A persona has only {' and '.join(_VALUES)}.")
        if any(value not in _VALUES[name] for value in (given if isinstance(given, dict) else [given])):
            raise SpecError(f"A persona's {name} is {' or '.join(filter(None, _VALUES[name]))}, or weights for them.")
    verbosity = persona.get("verbosity", "standard")
    if isinstance(verbosity, dict):
        weights = list(verbosity.values())
        if not all(type(each) in (int, float) and each >= 0 for each in weights) or not 0 < sum(weights) < math.inf:
            raise SpecError("A persona's weights are numbers from 0 up, and not all 0.")
        [verbosity] = random.Random(seed).choices(list(verbosity), weights)
    return {} if verbosity == "standard" else {"verbosity": verbosity}
