"""What Sierra's domains share: their data comes from the cache, in up to three editions."""

from typing import Any, ClassVar

import msgspec

from domains import data
from domains.domain import Domain
from domains.state import Database
from domains.tasks import Task, decode_tasks


class OfficialDomain(Domain):
    #: The domain's folder in the reference's data.
    folder: ClassVar[str]

    def __init__(self, edition: str) -> None:
        self.edition = edition

    def file(self, name: str) -> bytes:
        return data.domain_file(self.folder, name)

    def load_database(self) -> Database:
        database: Any = msgspec.json.decode(self.file("db.json"))
        return dict(database)

    def load_tasks(self) -> list[Task]:
        if self.edition == "2025":
            return decode_tasks(self.file("tasks.json"))
        return decode_tasks(data.load(self._tasks_source()))

    def has_tasks(self) -> bool:
        return self.edition == "2025" or "tasks" in vars(self) or data.cached(self._tasks_source()) is not None

    def load_splits(self) -> dict[str, list[str]]:
        return msgspec.json.decode(self.file("split_tasks.json"), type=dict[str, list[str]])

    def policy(self, solo: bool = False) -> str:
        return self.file("policy.md").decode()

    def _tasks_source(self) -> data.Source:
        return data.source(self.edition, f"{self.folder}/tasks.json")
