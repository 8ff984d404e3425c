"""Saves and restores an environment's state a table at a time, so that a world is built only once."""

import io
import json
import pickle
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

from pydantic_core import to_json

#: An attribute larger than this is an index or a knowledge base, which no call changes.
_MAX_ATTRIBUTE_BYTES = 64 * 1024


class FieldVersion:
    """One version of one field of a database. Snapshots share the versions that they have in common."""

    def __init__(self, value: Any, text: bytes) -> None:
        self.text, self.pickled = text, pickle.dumps(value, pickle.HIGHEST_PROTOCOL)

    @cached_property
    def records(self) -> dict[str, bytes]:
        """The JSON of each record by its key, whatever the field's shape."""
        value = json.loads(self.text)
        if isinstance(value, dict) and value.keys() == {"data", "notes"} and isinstance(value["data"], dict):
            value = value["data"] | ({"(notes)": value["notes"]} if value["notes"] else {})
        items = value.items() if isinstance(value, dict) else enumerate(value if isinstance(value, list) else [value])
        return {str(key): to_json(item if isinstance(item, dict) else {"value": item}) for key, item in items}


class WorldSnapshot(NamedTuple):
    databases: list[Any]
    tables: dict[str, FieldVersion]
    #: What the environment and its toolkits remember beside their databases, such as the tools that are unlocked.
    memory: bytes

    def edits_since(self, old: "WorldSnapshot") -> Iterator[tuple[str, str, Any, Any]]:
        for name in old.tables | self.tables:
            if old.tables.get(name) is not self.tables.get(name):
                before, after = (each.tables[name].records if name in each.tables else {} for each in (old, self))
                for key in before | after:
                    if before.get(key) != after.get(key):
                        yield name, key, json.loads(before.get(key, "null")), json.loads(after.get(key, "null"))

    def bytes_beyond(self, old: "WorldSnapshot") -> int:
        new = (table for name, table in self.tables.items() if table is not old.tables.get(name))
        return len(self.memory) + 4096 + sum(2 * len(table.text) + len(table.pickled) for table in new)


class SnapshotKeeper:
    """Moves one environment from snapshot to snapshot. Only this process's own pickles are ever loaded."""

    def __init__(self, environment: Any) -> None:
        self._kits = [kit for kit in (environment.tools, environment.user_tools) if kit is not None]
        self._owners = [environment, *self._kits]
        self._fixed = [{name for name in vars(each) if not self._is_memory(each, name)} for each in self._owners]
        #: The version of each table that the environment holds now, and the object that is that version.
        self._held: dict[str, tuple[FieldVersion, Any]] = {}
        self._current: WorldSnapshot | None = None

    def take(self) -> WorldSnapshot:
        """The state now. If nothing has changed, it is the very snapshot that was restored."""
        databases, held = self._databases(), {}
        for name, database, field in _fields(databases):
            value = getattr(database, field)
            text = to_json(value, fallback=str, by_alias=False, inf_nan_mode="null")
            known = self._held.get(name)
            held[name] = known[0] if known and known[0].text == text else FieldVersion(value, text), value
        memory = [
            {name: value for name, value in vars(owner).items() if name not in fixed}
            for owner, fixed in zip(self._owners, self._fixed, strict=True)
        ]
        snapshot = WorldSnapshot(databases, {name: table for name, (table, _) in held.items()}, self._pickled(memory))
        self._held = held
        if not self._current or snapshot[1:] != self._current[1:]:
            self._current = snapshot
        return self._current

    def restore(self, snapshot: WorldSnapshot) -> None:
        if snapshot is self._current:
            return
        for kit, database in zip(self._kits, snapshot.databases, strict=True):
            kit.db = database
        for name, database, field in _fields(snapshot.databases):
            table = snapshot.tables[name]
            if name not in self._held or self._held[name][0] is not table:
                self._held[name] = table, pickle.loads(table.pickled)
            vars(database)[field] = self._held[name][1]
        unpickler = _Unpickler(io.BytesIO(snapshot.memory))
        unpickler.shared = self._shared()
        for owner, fixed, memory in zip(self._owners, self._fixed, unpickler.load(), strict=True):
            for name in vars(owner).keys() - fixed:
                del vars(owner)[name]
            vars(owner).update(memory)
        self._current = snapshot

    def forget(self) -> None:
        """Drops what is known of the environment, which may hold changes that no snapshot has seen."""
        self._held, self._current = {}, None

    def _databases(self) -> list[Any]:
        return [getattr(kit, "db", None) for kit in self._kits]

    def _shared(self) -> list[Any]:
        return [each for each in (*self._owners, *self._databases()) if each is not None]

    def _pickled(self, value: Any) -> bytes:
        file = io.BytesIO()
        pickler = _Pickler(file, pickle.HIGHEST_PROTOCOL)
        pickler.places = {id(each): place for place, each in enumerate(self._shared())}
        pickler.dump(value)
        return file.getvalue()

    def _is_memory(self, owner: Any, name: str) -> bool:
        if name in ("db", "policy", "solo_mode") or name.endswith(("_pipeline", "_sandbox")):
            return False
        try:
            return len(self._pickled(vars(owner)[name])) <= _MAX_ATTRIBUTE_BYTES
        except (pickle.PicklingError, TypeError, AttributeError):
            return False


class _Pickler(pickle.Pickler):
    """Refers to the environment, its toolkits and their databases, and does not copy them."""

    places: dict[int, int]

    def persistent_id(self, value: Any) -> int | None:
        return self.places.get(id(value))


class _Unpickler(pickle.Unpickler):
    shared: list[Any]

    def persistent_load(self, place: Any) -> Any:
        return self.shared[place]


def _fields(databases: list[Any]) -> Iterator[tuple[str, Any, str]]:
    """Each table's name, with its database and field. A database that both sides share counts once."""
    for side, database in enumerate(databases):
        if database is not None and not (side and database is databases[0]):
            for field in type(database).model_fields:
                yield f"user.{field}" if side else field, database, field
