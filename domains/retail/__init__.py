"""The shop: changing, cancelling, returning and exchanging orders."""

from domains.edition2024 import Domain2024, move_to_end
from domains.official import OfficialDomain
from domains.retail.policy_rules import RETAIL_RULES
from domains.retail.tools import RetailTools, RetailTools2026
from domains.retail.tools2024 import RetailTools2024
from domains.state import Database, Record
from domains.tasks import Task

OPTIONAL_ORDER_FIELDS = (
    "cancel_reason",
    "exchange_items",
    "exchange_new_items",
    "exchange_payment_method_id",
    "exchange_price_difference",
    "return_items",
    "return_payment_method_id",
)


class Retail(OfficialDomain):
    name = folder = "retail"
    agent_tools = RetailTools
    policy_rules = RETAIL_RULES

    def load_database(self) -> Database:
        database = super().load_database()
        for order in database["orders"].values():
            order.update(dict.fromkeys(OPTIONAL_ORDER_FIELDS))
        return database

    def normalise(self, table: str, record: Record) -> Record:
        """An order with its items as ids, since an id settles price and options, whichever swap came last."""
        if table != "orders":
            return record
        return record | {"items": [item["item_id"] for item in record["items"]]}

    def known_faults(self, task: Task) -> list[str]:
        if not any(
            action.name == "modify_pending_order_items"
            and isinstance(new_items := action.arguments.get("new_item_ids"), list)
            and len(new_items) > 1
            for action in task.actions
        ):
            return []
        return [
            "The reference's modify_pending_order_items gives every swapped item the price and options of the last "
            "one. Tauboard reproduces this, so the same swaps in another order fail the task."
        ]


class Retail2026(Retail):
    agent_tools = RetailTools2026


class Retail2024(Domain2024):
    name = folder = "retail"
    agent_tools = RetailTools2024
    policy_rules = RETAIL_RULES
    task_count = 115

    def load_database(self) -> Database:
        database = super().load_database()
        for order in database["orders"].values():
            move_to_end(order, "status", "payment_history")
        return database


EDITIONS = [Retail2024("2024"), Retail("2025"), Retail2026("2026")]
