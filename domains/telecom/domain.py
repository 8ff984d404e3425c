"""Telecom as a `Domain`, under each of its two policies."""

import tomllib
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from typing import Any

import msgspec

from domains.data import open_domain_file
from domains.domain import Facets, Fault, merged
from domains.official import OfficialDomain
from domains.state import Database, State, same
from domains.tasks import Side, Task
from domains.telecom import billing, schema
from domains.telecom.issues import Recipe
from domains.telecom.policy_rules import TELECOM_RULES
from domains.telecom.staging import CarrierKit, PhoneKit
from domains.telecom.sync import synchronise

_VPN_SERVER = {"server_address": "192.168.1.1", "protocol": "OpenVPN", "server_performance": "excellent"}
#: How each task begins in tasks.json, whose bytes are pinned.
_TASK_START = b'\n  {\n    "id": "'


class Telecom(OfficialDomain):
    name = "telecom"
    folder = "telecom"
    agent_tools = CarrierKit
    user_tools = PhoneKit
    user_tables = ("phone",)
    policy_rules = TELECOM_RULES

    def load_database(self) -> Database:
        carrier, phone = (tomllib.loads(self.file(name).decode()) for name in ("db.toml", "user_db.toml"))
        phone = schema.conform(phone, schema.Phone) | {"vpn_server": _VPN_SERVER}
        return schema.carrier_tables(carrier) | {"phone": phone}

    def tasks_among(self, ids: Iterable[str]) -> dict[str, Task]:
        """A run plays a few of the 2,285 tasks, whose 14 MB are neither decoded nor held."""
        if "tasks" in vars(self):
            return super().tasks_among(ids)
        wanted, found, rest = set(ids), {}, b""
        with open_domain_file(self.folder, "tasks.json") as file:
            file.read(len(b"[" + _TASK_START))
            # The last task is ended as the others are, by the start of another.
            for block in chain(iter(partial(file.read, 2**16), b""), [_TASK_START]):
                *entries, rest = (rest + block).split(_TASK_START)
                for entry in entries:
                    if (key := entry[: entry.find(b'"')].decode()) in wanted:
                        found[key] = _TASK_START + entry.rstrip(b",]\n")
        return {key: msgspec.json.decode(entry, type=Task) for key, entry in found.items()}

    def policy(self, solo: bool = False) -> str:
        main = self.file("main_policy_solo.md" if solo else "main_policy.md").decode()
        support = self.file(self.support_policy(solo)).decode()
        return f"<main_policy>\n{main}\n</main_policy>\n<tech_support_policy>\n{support}\n</tech_support_policy>"

    def support_policy(self, solo: bool) -> str:
        return "tech_support_manual.md"

    def sync(self, db: State) -> None:
        if not db.in_sync:
            synchronise(db)
            db.in_sync, db.unsynced = True, schema.DEVICE

    def merge_data(self, db: State, side: Side, data: dict[str, Any]) -> None:
        """Lays the phone's data over its records. Each list in the carrier's data replaces a whole table."""
        if not data:
            return
        if side == "user":
            phone = {"device": db[schema.DEVICE], "surroundings": db[schema.SURROUNDINGS]}
            tables = {"phone": schema.conform(merged(phone, data), schema.Phone)}
        else:
            given = schema.carrier_tables(data)
            tables = {table: {key: {} for key in db.records(table)} | records for table, records in given.items()}
        for table, records in tables.items():
            for key, record in records.items():
                if not same(record, db.get(table, key)):
                    db.put(table, key, record)

    def replay_variants(self, tool: str, recorded: str) -> Iterator[dict[str, Any]]:
        if tool in ("run_speed_test", "check_vpn_status"):
            yield {"leaked_vpn": True}
        elif bill_ids := billing.random_ids(recorded):
            yield {"bill_ids": bill_ids}

    def unseen_variant(self, called: set[str]) -> Callable[[State], object] | None:
        return _leak_vpn if "connect_vpn" in called else None

    def facets(self, task: Task) -> Facets:
        if recipe := Recipe.parse(task.id):
            return Facets(recipe.title, recipe.persona, recipe.issue.name, len(recipe.atoms))
        return super().facets(task)

    def faults(self, task: Task) -> list[Fault]:
        recipe = Recipe.parse(task.id)
        atoms = recipe.atoms if recipe else ()
        return [Fault(atom.name, atom.label, atom.is_fixed, atom.fix is not None) for atom in atoms]


class TelecomWorkflow(Telecom):
    """The same world and tasks, with the troubleshooting policy written as a workflow."""

    name = "telecom-workflow"

    def __init__(self, manual: Telecom) -> None:
        super().__init__(manual.edition)
        self._manual = manual

    def load_database(self) -> Database:
        return self._manual.database

    def load_tasks(self) -> list[Task]:
        return list(self._manual.tasks.values())

    def tasks_among(self, ids: Iterable[str]) -> dict[str, Task]:
        return self._manual.tasks_among(ids)

    def load_splits(self) -> dict[str, list[str]]:
        return self._manual.splits

    def support_policy(self, solo: bool) -> str:
        return "tech_support_workflow_solo.md" if solo else "tech_support_workflow.md"


def _leak_vpn(db: State) -> None:
    phone = PhoneKit(db)
    phone.hints = {"leaked_vpn": True}
    phone.check_vpn_status()
