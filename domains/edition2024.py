"""How the original τ-bench differs from the 2025 edition in both of its domains."""

from functools import cached_property
from typing import Any, ClassVar

import msgspec

from domains import data
from domains.desk import DeskTools
from domains.official import OfficialDomain
from domains.rules import RULES_2024
from domains.state import Database, Record
from domains.tasks import Action, Criteria, Scenario, Task
from domains.toolkit import ToolError, UnknownToolError, generic


class Action2024(msgspec.Struct):
    name: str
    kwargs: dict[str, Any]


class Task2024(msgspec.Struct):
    user_id: str = ""
    actions: list[Action2024] = []
    instruction: str = ""
    outputs: list[str] = []

    def as_task(self, task_id: str) -> Task:
        actions = [
            Action(action_id=f"{task_id}_{index}", name=action.name, arguments=action.kwargs)
            for index, action in enumerate(self.actions)
        ]
        return Task(
            id=task_id,
            user_scenario=Scenario(instructions=self.instruction),
            evaluation_criteria=Criteria(actions=actions, communicate_info=self.outputs),
        )


def move_to_end(record: Record, *fields: str) -> Record:
    """Models read these records, so their fields come in the order that this edition gave them."""
    for field in fields:
        record[field] = record.pop(field)
    return record


class Tools2024(DeskTools):
    #: Refusals that differ by more than their first letter.
    reworded: ClassVar[dict[str, str]] = {}

    def refuse(self, template: str, *values: object) -> ToolError:
        return super().refuse(self.reworded.get(template, template[0].lower() + template[1:]), *values)

    @generic
    def think(self, thought: str) -> str:
        return ""


class Domain2024(OfficialDomain):
    rules = RULES_2024
    task_count: ClassVar[int]

    def load_database(self) -> Database:
        database = super().load_database()
        for user in database["users"].values():
            del user["user_id"]
            for method in user["payment_methods"].values():
                for field in method.keys() & {"amount", "balance"}:
                    method[field] = int(method[field])
                move_to_end(method, "id")
        return database

    def load_tasks(self) -> list[Task]:
        tasks = msgspec.json.decode(data.load(self._tasks_source()), type=list[Task2024])
        return [task.as_task(str(index)) for index, task in enumerate(tasks)]

    def load_splits(self) -> dict[str, list[str]]:
        return {"base": [str(index) for index in range(self.task_count)]}

    def policy(self, solo: bool = False) -> str:
        return self._policy

    def fetch_policy(self) -> None:
        data.load(self._source("wiki.md"))

    def has_tasks(self) -> bool:
        return super().has_tasks() and data.cached(self._source("wiki.md")) is not None

    def tool_schemas(self) -> list[dict[str, Any]]:
        """The agent's tools. In this edition they were written out by hand, and not derived from signatures."""
        return msgspec.json.decode(data.load(self._source("tools.json")), type=list[dict[str, Any]])

    @cached_property
    def _policy(self) -> str:
        if content := data.cached(self._source("wiki.md")):
            return content.decode()
        raise data.DataError("The 2024 edition's policy is not cached. Run `tauboard fetch_data --edition 2024`.")

    def _source(self, name: str) -> data.Source:
        return data.source(self.edition, f"{self.folder}/{name}")

    def refusal(self, error: ToolError) -> str:
        return f"Unknown action {error.name}" if isinstance(error, UnknownToolError) else super().refusal(error)

    def same_output(self, tool: str, replayed: Any, recorded: Any) -> bool:
        """Whether two outputs differ only in an address's `state`, which was `province` before January 2025."""
        if not (isinstance(recorded, dict) and isinstance(address := recorded.get("address"), dict)):
            return False
        renamed = {"state" if field == "province" else field: value for field, value in address.items()}
        return len(renamed) == len(address) and bool(recorded | {"address": renamed} == replayed)
