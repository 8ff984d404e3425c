"""Checks what an explanation states against a file's raw JSON, with none of Tauboard's own readers or matching."""

import gzip
import json
import re
from collections import Counter
from contextlib import suppress
from typing import NamedTuple

TRANSFER = "transfer_to_human_agents"


class RawCall(NamedTuple):
    turn: int | None
    name: str
    arguments: dict
    output: str = ""


class RawTrial(NamedTuple):
    task_id: str
    messages: list
    calls: list
    expected: list
    facts: list
    source: dict

    def made(self, name, target=None):
        return _about(self.calls, name, target)

    def wanted(self, name, target=None):
        return _about(self.expected, name, target)

    def said(self, role="assistant"):
        return [each.get("content") or "" for each in self.messages if each["role"] == role]


def _about(calls, name, target):
    return [each for each in calls if each.name == name and (not target or target in each.arguments.values())]


def raw_trials(path):
    content = json.loads(gzip.decompress(path.read_bytes()))
    if isinstance(content, list):
        for each in content:
            task = each["info"].get("task") or {}
            expected = [RawCall(None, action["name"], action["kwargs"]) for action in task.get("actions", [])]
            calls = list(_calls(each["traj"]))
            yield RawTrial(str(each["task_id"]), each["traj"], calls, expected, task.get("outputs"), each)
        return
    criteria = {task["id"]: task["evaluation_criteria"] for task in content["tasks"]}
    for each in content["simulations"]:
        task, messages = criteria[each["task_id"]], each["messages"] or []
        expected = [RawCall(None, action["name"], action["arguments"]) for action in task["actions"] or []]
        yield RawTrial(each["task_id"], messages, list(_calls(messages)), expected, task["communicate_info"], each)


def _calls(messages):
    for turn, message in enumerate(messages):
        calls = [call.get("function", call) for call in message.get("tool_calls") or []]
        if message["role"] == "assistant" and "Action:" in (message.get("content") or ""):
            with suppress(ValueError):
                calls = [json.loads(message["content"].split("Action:")[-1])]
        for answer, call in enumerate(calls, turn + 1):
            arguments = json.loads(given) if isinstance(given := call["arguments"], str) else given
            output = messages[answer]["content"].removeprefix("API output: ") if answer < len(messages) else ""
            if call["name"] != "respond":
                yield RawCall(turn, call["name"], arguments, output)


def _at(arguments, label):
    with suppress(LookupError, TypeError):
        for key, index in re.findall(r"(\w+)|\[(\d+)\]", label):
            arguments = arguments[key or int(index)]
        return arguments
    return None


def _is(value, shown):
    written = json.dumps(value, ensure_ascii=False)
    return written.startswith(shown[:-1]) if shown.endswith("…") else value == json.loads(shown)


def _anywhere(arguments, label):
    """The values at a path, at whatever position in its list."""
    return [_at(arguments, re.sub(r"\[\d+\]", f"[{at}]", label, count=1)) for at in range(12)]


class Reading:
    """Reads a sentence clause by clause. Each method's docstring is the clause that it checks."""

    def __init__(self, raw, turn):
        self.raw, self.turn = raw, turn
        self.call = self.name = self.target = None

    def check(self, sentence):
        clauses = [each for name, each in vars(Reading).items() if name.startswith("says_")]
        rest = sentence
        while rest := rest.lstrip(" .,;"):
            matches = ((clause, re.match(_pattern(clause.__doc__), rest)) for clause in clauses)
            clause, found = next(((clause, found) for clause, found in matches if found), (None, None))
            assert clause, f"no check for {rest!r}"
            assert clause(self, *found.groups()), f"untrue: {found[0]!r}"
            rest = rest[found.end() :]

    def says_called_at(self, name, target, turn):
        r"""The agent called CALL at turn (\d+)"""
        self.name, self.target = name, target
        return [each.turn for each in self.raw.made(name, target)] == [int(turn)]

    def says_skipped(self, which, count, label, value):
        r"""but skipped the (\w+) of the (\d) such calls that the task expects, with PATH = VALUE"""
        wanted, made = self.raw.wanted(self.name, self.target), self.raw.made(self.name, self.target)
        skipped = wanted[["first", "second", "third"].index(which)]
        has = [_is(_at(each.arguments, label), value) for each in (skipped, *made)]
        return len(wanted) == int(count) and has[0] and not any(has[1:])

    def says_called(self, name, target):
        r"""The (?:agent|user) called CALL"""
        self.name, self.target = name, target
        self.calls = [each for each in self.raw.made(name, target) if each.turn == self.turn]
        return self.calls

    def says_unexpected(self):
        r"""which the task does not expect"""
        return not self.raw.wanted(self.name, self.target)

    def says_in_place_of(self, name, target):
        r"""where the task expects CALL"""
        return self.raw.wanted(name, target) and not self.raw.wanted(self.name, self.target)

    def says_never_called(self, name, target):
        r"""(?:and|The agent(?: also)?|The user(?: also)?) never called CALL"""
        return self.raw.wanted(name, target) and not self.raw.made(name, target)

    def says_more_missing(self, count):
        r"""\((\d+) more writes? missing\)"""
        made = [(each.name, each.arguments) for each in self.raw.calls]
        return sum((each.name, each.arguments) not in made for each in self.raw.expected) > int(count)

    def says_wrong_value(self, label, given, wanted):
        r"""with PATH = VALUE, where VALUE is expected"""
        values = [
            value for each in self.raw.wanted(self.name, self.target) for value in _anywhere(each.arguments, label)
        ]
        is_wanted = any(_is(value, wanted) for value in values)
        return given != wanted and is_wanted and any(_is(_at(each.arguments, label), given) for each in self.calls)

    def says_list_differs(self, how, value, label):
        r"""(with an extra|without) VALUE in PATH"""

        def counts(calls):
            return [sum(_is(item, value) for item in _at(each.arguments, label)) for each in calls]

        given, wanted = counts(self.calls), counts(self.raw.wanted(self.name, self.target))
        return min(given) < max(wanted) if how == "without" else max(given) > min(wanted)

    def says_more_differences(self):
        r"""\(\d+ more differences?\)"""
        return any(each.arguments not in [one.arguments for one in self.raw.wanted(self.name)] for each in self.calls)

    def says_failed(self, error):
        r"""and the call failed: (.*?)…?\.$"""
        return any(each.output.startswith(f"Error: {error}") for each in self.calls)

    def says_again(self, label, value, turn):
        r"""again, with PATH = VALUE\. The task expects only the call at turn (\d+)"""
        return (
            self._is_only_expected(turn) and int(turn) < self.turn and _is(_at(self.calls[0].arguments, label), value)
        )

    def says_redone(self, turn):
        r"""The expected call followed at turn (\d+)"""
        return self._is_only_expected(turn) and int(turn) > self.turn

    def _is_only_expected(self, turn):
        [wanted] = self.raw.wanted(self.name, self.target)
        return any((each.turn, each.arguments) == (int(turn), wanted.arguments) for each in self.raw.made(self.name))

    def says_too_early(self, name, target, turn):
        r"""too early, before CALL at turn (\d+), and then again\. The task expects it once, after that"""
        [first], [second] = self.raw.wanted(name, target), self.raw.wanted(self.name, self.target)
        turns = [each.turn for each in self.raw.made(self.name, self.target)]
        is_due_first = self.raw.expected.index(first) < self.raw.expected.index(second)
        return is_due_first and self.raw.made(name, target)[0].turn == int(turn) and turns[0] < int(turn) <= turns[-1]

    def says_transferred(self):
        r"""The agent transferred the user"""
        return [each.turn for each in self.raw.made(TRANSFER)][:1] == [self.turn] and not self.raw.wanted(TRANSFER)

    def says_no_transfer(self, offered):
        r"""The task needs a transfer to a human(?:, and the agent made none|(\. The agent offered one, and .*))"""
        question, answer = (each["content"] or "" for each in self.raw.messages[-2:])
        accepted = "like me to transfer" in question and answer.startswith("Yes") and "###" in answer
        return self.raw.wanted(TRANSFER) and not self.raw.made(TRANSFER) and bool(offered) == accepted

    def says_untold(self, facts):
        r"""The agent had to tell the user (.*), and never did"""
        said = " ".join(self.raw.said()).replace(",", "").lower()
        return all(fact in self.raw.facts and fact.lower() not in said for fact in json.loads(f"[{facts}]"))

    def says_faults_left(self, left, total, when):
        r"""(?:The fault|(\d+) of (\d+) faults) w\w+ still there (at the end|when .* transferred the user): “.*”"""
        faults = self.raw.task_id.split("]")[1].split("[")[0].split("|")
        made = [(each.name, each.arguments) for each in self.raw.calls]
        undone = any((each.name, each.arguments) not in made for each in self.raw.expected)
        fails = not all(each["met"] for each in self.raw.source["reward_info"]["env_assertions"])
        is_transfer = bool(self.raw.made(TRANSFER)) == (when != "at the end")
        return fails and is_transfer and undone and int(left or 1) <= int(total or 1) == len(faults)

    def says_and_more(self):
        r"""and \d+ more\b"""
        return self.raw.task_id.count("|") >= 3

    def says_at_turn(self, turn, name, target):
        r"""At turn (\d+), the agent called CALL"""
        self.turn = int(turn)
        return self.says_called(name, target)

    def says_for_a_human(self):
        r"""and cleared a fault that is for a human: .*"""
        return self.raw.wanted(TRANSFER) and not self.raw.wanted(self.name)

    def says_limit(self, limit):
        r"""The (?:dialogue|trial) reached the limit on (steps before anyone ended it|tool errors)"""
        if "traj" in self.raw.source:
            return len(self.raw.said()) == 30
        return self.raw.source["termination_reason"] == ("too_many_errors" if "errors" in limit else "max_steps")

    def says_kept_failing(self, name, times):
        r"""(\w+) failed (\d+) times"""
        return sum(each.output.startswith("Error") for each in self.raw.made(name)) == int(times)

    def says_kept_saying(self, words, times):
        r"""the agent said “(.*?)…?” (\d+) times"""
        return any(said.startswith(words) and count == int(times) for said, count in Counter(self.raw.said()).items())

    def says_empty_reply(self, side):
        r"""The (agent|user) sent an empty reply, with no text and no call, which ends a trial"""
        last = self.raw.messages[-1]
        is_empty = not (last["content"] or "").strip() and not last.get("tool_calls")
        return is_empty and last["role"] == {"agent": "assistant"}.get(side, side)

    def says_crashed(self):
        r"""The run itself failed.*"""
        return self.raw.source.get("termination_reason") == "infrastructure_error" or self.raw.source["info"]["error"]


def _pattern(clause):
    value = r'("(?:[^"\\]|\\.)*"|[\[{"].*?…|\{.*?\}|\[.*?\]|-?\d+(?:\.\d+)?|null|true|false)'
    call = r"(\w+)(?: (?:on|for) ([#\w]+))?"
    return clause.replace("CALL", call).replace("PATH", r"([\w.\[\]]*[\w\]])").replace("VALUE", value)
