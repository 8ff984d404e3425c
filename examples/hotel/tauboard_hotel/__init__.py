"""The front desk of the Harbour Light Hotel, as a Tauboard domain."""

import json
from importlib.resources import files

from domains.domain import Domain
from domains.state import Database
from domains.tasks import Task, decode_tasks
from tauboard_hotel.policy_rules import RULES
from tauboard_hotel.tools import FrontDesk

DATA = files(__name__)


class Hotel(Domain):
    name = "hotel"
    agent_tools = FrontDesk
    policy_rules = RULES

    def load_database(self) -> Database:
        return dict(json.loads((DATA / "db.json").read_bytes()))

    def load_tasks(self) -> list[Task]:
        return decode_tasks((DATA / "tasks.json").read_bytes())

    def policy(self, solo: bool = False) -> str:
        return (DATA / "policy.md").read_text(encoding="utf-8")


HOTEL = Hotel()
