"""Looks for every sign in one run's trials, and weighs what it finds."""

from collections import Counter, defaultdict, deque
from collections.abc import Collection, Iterator
from functools import partial

from domains import registry
from domains.domain import Domain
from domains.tasks import Task
from harness.audit.findings import Finding
from harness.audit.signs import knowledge, speech
from harness.audit.signs.bounds import findings_of, is_beyond_bound
from harness.audit.signs.kinds import KINDS, MANNER, Sign
from harness.audit.signs.knowledge import Observation
from harness.audit.signs.likeness import Likeness, Outline, is_cold, may_repeat_exactly
from harness.audit.signs.records import Seeds, in_records
from harness.audit.signs.repeats import LONG, Partings
from harness.replay.grading import Grade
from harness.results.trajectory import GREETING, Settings, Trajectory
from harness.wording import shown

#: A pass is compared with this many earlier ones of its task, so that time grows only with the number of trials.
SIBLINGS_KEPT = 8
_COPIES = {
    "marks": ("shared_marks", "It has the call ids or the timestamps of trial {}."),
    "retouched": ("retouched_copy", "Its dialogue is trial {}'s, but for spacing or a few words in most messages."),
    "words": ("repeated_words", "Its dialogue is nearly word for word that of trial {}."),
}


class Survey:
    def __init__(self, settings: Settings, domain: Domain) -> None:
        self._settings = settings
        # What is normal for a dialogue is known only in the domains that have real files to measure.
        self._reads_content = domain.name in registry.BUILT_IN
        tools = domain.agent_tools.tools | (domain.user_tools.tools if domain.user_tools else {})
        self._writes = frozenset(name for name, tool in tools.items() if tool.kind == "write")
        self._agents_tools = frozenset(name for name in domain.agent_tools.tools if "_" in name)
        self._tasks: dict[str, tuple[frozenset[str], speech.ScenarioWords]] = {}
        #: By task, and by whether they passed.
        self._siblings: dict[tuple[str, bool], deque[Outline]] = defaultdict(partial(deque, maxlen=SIBLINGS_KEPT))
        self._stock = speech.StockLines("stock_user", "user"), speech.StockLines("stock_agent", "agent")
        self._seeds, self._partings = Seeds(), Partings()
        self._signs: list[Sign] = []
        self._in_failures: Counter[str] = Counter()
        self._passes = self._later_passes = self._failures = 0

    def add(self, graded: Grade) -> None:
        trajectory, task = graded.replay.trajectory, graded.expectation.task
        if not trajectory.messages:
            return
        passed = bool(graded.reward)
        self._seeds.add(trajectory, passed=passed)
        found = list(in_records(trajectory))
        if self._reads_content:
            found += self._in_content(graded, task, passed=passed)
        found += self._in_siblings(trajectory, passed=passed)
        if passed:
            self._passes += 1
            self._signs += (Sign(kind, trajectory.task_id, trajectory.trial, turn, text) for kind, turn, text in found)
        else:
            self._failures += 1
            self._in_failures.update(kind for kind, _, _ in found)

    def findings(self, codes: Collection[str]) -> list[Finding]:
        """`codes` are those of the run's other findings."""
        by_kind = defaultdict(list)
        for sign in (*self._signs, *self._stock[0].signs(), *self._stock[1].signs(), *self._seeds.signs()):
            by_kind[sign.kind].append(sign)
        if not self._partings.rule_out_long_repeats:
            by_kind["long_repeat"] = []
        found = []
        for name, kind in KINDS.items():
            if (signs := by_kind[name]) and self._settings.mode not in kind.off_in and kind.explained_by not in codes:
                if name == "long_repeat":
                    allowance = MANNER if may_repeat_exactly(self._settings) else 0
                    beyond = is_beyond_bound(signs, self._partings.long_passes, allowance)
                elif name.startswith("repeated"):
                    beyond = self._repeats_too_often(signs, by_kind["retouched_copy"])
                else:
                    beyond = is_beyond_bound(signs, self._passes) and not (kind.may_be_habit and self._is_habit(signs))
                found += findings_of(signs, beyond_bound=beyond)
        return found

    def _repeats_too_often(self, repeats: list[Sign], retouched: list[Sign]) -> bool:
        """A light rewording shows as a repeat or as retouched, so the two count together, and once for a trial."""
        places = {(sign.task_id, sign.trial) for sign in repeats}
        together = [*repeats, *(sign for sign in retouched if (sign.task_id, sign.trial) not in places)]
        # Failures that repeat each other too may show a cold user whose temperature is not recorded.
        return is_beyond_bound(together, self._later_passes, MANNER if self._in_failures[repeats[0].kind] else 0)

    def _is_habit(self, signs: list[Sign]) -> bool:
        failures = self._in_failures[signs[0].kind]
        return failures > 0 and failures / self._failures >= len(signs) / self._passes / 2

    def _in_content(self, graded: Grade, task: Task, *, passed: bool) -> Iterator[Observation]:
        played, settings = graded.replay, self._settings
        trajectory, messages = played.trajectory, played.trajectory.messages
        if task.id not in self._tasks or trajectory.task:
            self._tasks[task.id] = knowledge.answer_ids(task), speech.ScenarioWords(str(task.user_scenario))
        answers, scenario = self._tasks[task.id]
        said = "\n".join([each.content for each in messages if each.role == "user" and each.content])
        yield from scenario.pasted(trajectory, said)
        if not passed:
            return
        yield from knowledge.unseen_id(played, answers, (task.ticket or "") if settings.solo else "")
        if settings.solo:
            yield from knowledge.blind_fix(played, task, self._writes)
            return
        first = next((turn for turn, each in enumerate(messages) if each.role == "user"), None)
        yield from speech.silent_user(said, first)
        self._stock[0].add(trajectory, said, scenario, first)
        for turn, tool in knowledge.user_knows(messages, said, scenario.text, self._agents_tools):
            yield "user_names_tool", turn, f"The user names the agent's tool {tool}, which it cannot see."
            break
        # A file with no tasks is graded beside a borrowed scenario.
        if not settings.tasks_inferred:
            yield from scenario.ignored(said, first)
            for turn, name in knowledge.user_knows(messages, said, scenario.text, answers):
                yield "user_knows_id", turn, f"The user gives {shown(name)}, which it had not been told."
                break
        if changes := [step.turn for step in played.steps if step.call.name in self._writes and not step.outcome.error]:
            told = "\n".join([each.content for each in messages if each.role == "assistant" and each.content])
            told = told.removeprefix(GREETING)
            yield from speech.silent_agent(told, changes[0])
            self._stock[1].add(trajectory, told, scenario, changes[0])

    def _in_siblings(self, trajectory: Trajectory, *, passed: bool) -> Iterator[Observation]:
        outline, siblings = Outline(trajectory), self._siblings[trajectory.task_id, passed]
        self._later_passes += passed and bool(siblings)
        trials: dict[Likeness, int] = {}
        for each in siblings:
            if likeness := outline.likeness(each):
                trials.setdefault(likeness, each.trial)
            if likeness == "marks":
                break
        self._partings.add(outline, siblings, passed=passed, repeats=bool(trials))
        siblings.append(outline)
        if "words" in trials and is_cold(self._settings) and len(outline.lines) >= LONG:
            repeat = f"Its {len(outline.lines)} messages are nearly word for word those of trial {trials['words']}"
            yield "long_repeat", outline.turn, f"{repeat}, though this run's other trials of a task soon part ways."
        for likeness, trial in trials.items():
            kind, message = _COPIES[likeness]
            if likeness == "words" and is_cold(self._settings):
                kind = "repeated_at_zero"
            # Of several honest repeats, one can differ from another only in its spacing.
            is_explained = likeness == "retouched" and "words" in trials
            if not is_explained and not (likeness == "words" and may_repeat_exactly(self._settings)):
                yield kind, outline.turn, message.format(trial)
