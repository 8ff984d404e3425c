"""Hashes of the official tasks and texts, by which any edition is recognised offline.

`python -m harness.audit.fingerprints` writes fingerprints.json again, from a cache that holds every edition.
"""

import hashlib
from functools import cache
from pathlib import Path
from typing import Any

import msgspec

from domains import data, registry
from domains.domain import Domain
from domains.state import canonical
from domains.tasks import Task

FILE = Path(__file__).with_name("fingerprints.json")


class TextPrint(msgspec.Struct, frozen=True):
    """The fingerprint of a text without its whitespace. Its length lets it be found at the start of a prompt."""

    digest: str
    length: int

    @classmethod
    def of(cls, text: str) -> "TextPrint":
        bare = "".join(text.split())
        return cls(_digest(bare.encode()), len(bare))

    def begins(self, text: str) -> bool:
        return self == self.of("".join(text.split())[: self.length])


class Prints(msgspec.Struct):
    policy: TextPrint
    tasks: frozenset[str]


class _File(msgspec.Struct):
    guidelines: TextPrint
    policies: dict[str, TextPrint]
    tasks: dict[str, list[str]]


def essence(task: Task) -> dict[str, Any]:
    """What affects a trial of a task. Null, empty and absent are the same, except inside a call's arguments."""
    criteria, start = task.criteria, task.start
    initial = start.initialization_data
    parts = {
        "id": task.id,
        "scenario": _pruned(msgspec.to_builtins(task.user_scenario)),
        "ticket": task.ticket,
        "initial data": initial and _pruned({"agent": initial.agent_data, "user": initial.user_data}, deep=False),
        "set-up": [_pruned(msgspec.structs.asdict(call), deep=False) for call in start.initialization_actions or []],
        "history": [_said(message) for message in start.message_history or []],
        "actions": [
            {"by": each.requestor, "name": each.name, "arguments": each.arguments, "compare": each.compare_args or None}
            for each in task.actions
        ],
        "assertions": [
            {"on": each.env_type, "name": each.func_name, "arguments": each.arguments, "value": each.assert_value}
            for each in criteria.env_assertions or []
        ],
        "facts": criteria.communicate_info,
        "reward basis": sorted(set(task.basis)),
        "judged assertions": task.judged_assertions,
    }
    return _pruned(parts, deep=False)


def _said(message: dict[str, Any]) -> dict[str, Any]:
    """A message of a task's history without its bookkeeping. tau2 stamps each with the time at which it was loaded."""
    calls = message.get("tool_calls")
    if isinstance(calls, list):
        calls = [[call.get("name"), call.get("arguments")] if isinstance(call, dict) else call for call in calls]
    return _pruned({"role": message.get("role"), "content": message.get("content"), "calls": calls}, deep=False)


def task_print(task: Task) -> str:
    return _digest(canonical(essence(task)))


@cache
def prints_of(domain: Domain) -> Prints:
    """The fingerprints of an edition's policy and tasks. A built-in domain's are committed, and a plug-in's made."""
    if domain.remote or domain.name not in registry.BUILT_IN:
        return Prints(TextPrint.of(domain.policy()), frozenset(map(task_print, domain.tasks.values())))
    known = _committed()
    return Prints(known.policies[_key(domain)], frozenset(known.tasks[_tasks_key(domain)]))


def guidelines_print() -> TextPrint:
    return _committed().guidelines


def build() -> bytes:
    domains = [domain for name in registry.BUILT_IN for domain in registry.editions(name)]
    file = _File(
        guidelines=TextPrint.of(data.user_guidelines()),
        policies={_key(domain): TextPrint.of(domain.policy()) for domain in domains},
        tasks={_tasks_key(domain): sorted(set(map(task_print, domain.load_tasks()))) for domain in domains},
    )
    return msgspec.json.format(msgspec.json.encode(file), indent=1) + b"\n"


def _key(domain: Domain) -> str:
    return f"{domain.name}/{domain.edition}"


def _tasks_key(domain: Domain) -> str:
    """The key of an edition's task fingerprints, which both telecom policies share."""
    return _key(domain).replace("-workflow", "")


@cache
def _committed() -> _File:
    return msgspec.json.decode(FILE.read_bytes(), type=_File)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def _pruned(fields: dict[str, Any], *, deep: bool = True) -> dict[str, Any]:
    kept = {name: _pruned(value) if deep and isinstance(value, dict) else value for name, value in fields.items()}
    return {name: value for name, value in kept.items() if value}


if __name__ == "__main__":
    FILE.write_bytes(build())
