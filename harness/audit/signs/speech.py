"""Signs in what the two sides say: too little, not their own words, or the same whatever the task."""

import re
from collections import defaultdict
from collections.abc import Iterator
from string import ascii_lowercase, digits

from harness.audit.signs.kinds import Sign
from harness.audit.signs.knowledge import Observation
from harness.results.trajectory import Trajectory
from harness.wording import counted, shown

LEAST_USER_WORDS = 5
#: Around a change, the policy has the agent describe it, ask for a yes and report back.
LEAST_AGENT_WORDS = 15
LEAST_SCENARIO_WORDS = 4
#: The same words under this many scenarios are a template.
STOCK_SCENARIOS = 3
_NAME = ascii_lowercase + digits + "."
_LONG_WORD = re.compile(r"[a-z]{4,}")
#: Capitals are dropped too, since ids and airports are made of them.
_NOT_WORDING = bytes(each for each in range(128) if not chr(each).islower())
_TO_THE_SIMULATOR = re.compile(r"(?:^|(?<=[.!?] ))Your? [^.!?\n\"]{25,}", re.M)


class ScenarioWords:
    """What the user was told, ready to be compared with what it says."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._lower = text.lower()
        self._orders = _TO_THE_SIMULATOR.findall(text.replace("\t", ""))

    def ignored(self, said: str, turn: int | None) -> Iterator[Observation]:
        shared = set()
        for word in _LONG_WORD.finditer(said.lower()):
            if word[0] in self._lower:
                shared.add(word[0])
                if len(shared) >= LEAST_SCENARIO_WORDS:
                    return
        # A short scenario gives the user few words to use, and one in another language none.
        if len(self.text) > 200 and said.replace("’", "").isascii():
            yield "off_scenario", turn, f"The user uses {counted(len(shared), 'word')} of its scenario."

    def pasted(self, trajectory: Trajectory, said: str) -> Iterator[Observation]:
        if "You" in said and (order := next((each for each in self._orders if each in said), None)):
            turns = (turn for turn, each in enumerate(trajectory.messages) if order in (each.content or ""))
            yield "pasted_scenario", next(turns, None), f"The user recites its own instructions: {shown(order)}."


def silent_user(said: str, turn: int | None) -> Iterator[Observation]:
    # Some scripts put no spaces between words.
    if len(said) > 200 or sum(not character.isascii() for character in said) >= 10:
        return
    if (words := sum(not word.startswith("###") for word in said.split())) < LEAST_USER_WORDS:
        yield "silent_user", turn, f"The user says {counted(words, 'word')} in all."


def silent_agent(said: str, turn: int) -> Iterator[Observation]:
    """`turn` is that of a change."""
    if len(said) < 150 and (words := len(said.split())) < LEAST_AGENT_WORDS:
        yield "silent_agent", turn, f"A change is made, and the agent says {counted(words, 'word')} in all."


def _without_ids(said: str) -> str:
    """Without the ids and addresses that have a name in them."""
    return "".join([piece.strip(_NAME) for piece in f" {said} ".replace("@", "_").split("_")])


class StockLines:
    """Finds the passes in which one side says the same as under other scenarios, apart from numbers and ids."""

    def __init__(self, kind: str, side: str) -> None:
        self._kind, self._message = kind, f"The {side} says the same here as in {{}} with other scenarios."
        self._places: defaultdict[int, list[tuple[str, str, int, int | None]]] = defaultdict(list)

    def add(self, trajectory: Trajectory, said: str, scenario: ScenarioWords, turn: int | None) -> None:
        if letters := _without_ids(said).encode(errors="replace").translate(None, _NOT_WORDING):
            self._places[hash(letters)].append((scenario.text, trajectory.task_id, trajectory.trial, turn))

    def signs(self) -> Iterator[Sign]:
        for places in self._places.values():
            if (scenarios := len({place[0] for place in places})) >= STOCK_SCENARIOS:
                message = self._message.format(counted(scenarios - 1, "task"))
                yield from (Sign(self._kind, *place[1:], message) for place in places)
