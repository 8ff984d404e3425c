"""The 2024 shop validates no address, locks an order once its items change, and prices each swapped item."""

from typing import Any

from domains.edition2024 import Tools2024, move_to_end
from domains.retail.tools import RetailTools
from domains.state import Record


class RetailTools2024(Tools2024, RetailTools):
    reworded = {
        "Number of {} not found.": "{} not found",
        "The number of items to be exchanged should match.": "the number of items to be exchanged should match",
        "Variant not found": "new item {} not found or available",
        "Payment method should be the original payment method": (
            "payment method should be either the original payment method or a gift card"
        ),
    }

    def _is_modifiable(self, status: str) -> bool:
        return status == "pending"

    def _address(self, **fields: Any) -> Record:
        return move_to_end(fields, "country", "zip")

    def _amount(self, amount: float) -> float:
        return amount

    def _on_same_item(self) -> None:
        pass

    def _swapped_in(self, item: Record, new_id: str, last: Record) -> Record:
        return self._variant(item, new_id)
