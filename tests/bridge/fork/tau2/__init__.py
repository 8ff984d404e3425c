"""A fork of the installed tau2. It adds `vault`, whose tools remember, delete, and misbehave on request."""

# ruff: noqa: E402

import os
import sysconfig
import time
from pathlib import Path

__path__.append(str(Path(sysconfig.get_path("purelib"), "tau2")))

import dotenv

from tau2.data_model.tasks import Task
from tau2.environment.db import DB
from tau2.environment.environment import Environment
from tau2.environment.toolkit import ToolKitBase, ToolType, is_tool
from tau2.registry import registry

dotenv.load_dotenv(Path(__file__).parents[1] / "keys.env")


class VaultDB(DB):
    boxes: dict[str, dict] = {"a": {"coins": 1}}


class VaultTools(ToolKitBase):
    def __init__(self, db):
        super().__init__(db)
        self.is_open = False

    @is_tool(ToolType.GENERIC)
    def unlock(self) -> str:
        """Opens the vault, which its database does not record."""
        self.is_open = True
        return "Open."

    @is_tool(ToolType.WRITE)
    def fill(self, box: str, coins: float) -> str:
        """Sets a box's coins. A box with none is removed."""
        if not self.is_open:
            return "Error: The vault is locked."
        self.db.boxes[box] = {"coins": coins}
        if not coins:
            del self.db.boxes[box]
        print("This must not reach the protocol.")
        return "Done."

    @is_tool(ToolType.READ)
    def misbehave(self, how: str) -> str:
        """Hangs, crashes, takes all memory, or lists its environment."""
        if how == "hang":
            time.sleep(600)
        if how == "crash":
            os.abort()
        if how == "hog":
            bytes(64 * 1024**3)
        return " ".join(os.environ)


def _tasks():
    actions = [{"name": "unlock", "arguments": {}}, {"name": "fill", "arguments": {"box": "a", "coins": 2}}]
    criteria = {"actions": [action | {"action_id": action["name"]} for action in actions]}
    return [Task(id="fill", user_scenario={"instructions": "Have box a filled."}, evaluation_criteria=criteria)]


registry.register_domain(lambda: Environment("vault", "Fill boxes.", VaultTools(VaultDB())), "vault")
registry.register_tasks(_tasks, "vault")
