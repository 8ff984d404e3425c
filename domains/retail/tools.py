"""The shop's tools. Checks come in the reference's order, since the first that fails is the output."""

from typing import Any

from domains.coerce import as_str
from domains.desk import DeskTools
from domains.state import Record, clone
from domains.toolkit import read, write

CANCEL_REASONS = frozenset({"no longer needed", "ordered by mistake"})


class RetailTools(DeskTools):
    @read
    def find_user_id_by_name_zip(self, first_name: str, last_name: str, zip: str) -> str:
        wanted = first_name.lower()
        for user_id, user in self.db.records("users").items():
            name = user["name"]
            same_name = name["first_name"].lower() == wanted and name["last_name"].lower() == last_name.lower()
            if same_name and user["address"]["zip"] == zip:
                return user_id
        raise self.refuse("User not found")

    @read
    def find_user_id_by_email(self, email: str) -> str:
        wanted = email.lower()
        for user_id, user in self.db.records("users").items():
            if user["email"].lower() == wanted:
                return user_id
        raise self.refuse("User not found")

    @read
    def get_order_details(self, order_id: str) -> Record:
        return self.require("orders", order_id, "Order not found")

    @read
    def get_product_details(self, product_id: str) -> Record:
        return self.require("products", product_id, "Product not found")

    @read
    def get_user_details(self, user_id: str) -> Record:
        return self.require("users", user_id, "User not found")

    @read
    def list_all_product_types(self) -> dict[str, str]:
        return dict(sorted((product["name"], key) for key, product in self.db.records("products").items()))

    @write
    def cancel_pending_order(self, order_id: str, reason: str) -> Record:
        order = self._order(order_id, "pending", "Non-pending order cannot be cancelled")
        if reason not in CANCEL_REASONS:
            raise self.refuse("Invalid reason")
        refunds = []
        for payment in order["payment_history"]:
            refunds.append(_transaction("refund", payment["amount"], payment["payment_method_id"]))
            self._credit(order, payment["payment_method_id"], payment["amount"])
        return self._update(
            order, status="cancelled", cancel_reason=reason, payment_history=order["payment_history"] + refunds
        )

    @write
    def exchange_delivered_order_items(
        self, order_id: str, item_ids: list[str], new_item_ids: list[str], payment_method_id: str
    ) -> Record:
        order = self._order(order_id, "delivered", "Non-delivered order cannot be exchanged")
        self._check_items(order, item_ids, "Number of {} not found.")
        if len(item_ids) != len(new_item_ids):
            raise self.refuse("The number of items to be exchanged should match.")
        difference = round(self._price_difference(order, item_ids, new_item_ids, allow_same=True), 2)
        self._check_funds(order, payment_method_id, difference, "the price difference")
        return self._update(
            order,
            status="exchange requested",
            exchange_items=sorted(item_ids),
            exchange_new_items=sorted(new_item_ids),
            exchange_payment_method_id=payment_method_id,
            exchange_price_difference=difference,
        )

    @write
    def modify_pending_order_address(
        self, order_id: str, address1: str, address2: str, city: str, state: str, country: str, zip: str
    ) -> Record:
        order = self._modifiable_order(order_id)
        address = self._address(address1=address1, address2=address2, city=city, country=country, state=state, zip=zip)
        return self._update(order, address=address)

    @write
    def modify_pending_order_items(
        self, order_id: str, item_ids: list[str], new_item_ids: list[str], payment_method_id: str
    ) -> Record:
        order = self._order(order_id, "pending", "Non-pending order cannot be modified")
        self._check_items(order, item_ids, "{} not found")
        if len(item_ids) != len(new_item_ids):
            raise self.refuse("The number of items to be exchanged should match")
        difference = self._price_difference(order, item_ids, new_item_ids, allow_same=False)
        self._check_funds(order, payment_method_id, difference, "the new item")
        self._credit(order, payment_method_id, -difference)

        swaps = list(zip(item_ids, new_item_ids, strict=True))
        last = self._variant(_item(order, swaps[-1][0]), swaps[-1][1]) if swaps else {}
        order = self.db.edit("orders", order_id)
        kind = "payment" if difference > 0 else "refund"
        order["payment_history"].append(_transaction(kind, self._amount(abs(difference)), payment_method_id))
        for old_id, new_id in swaps:
            item = _item(order, old_id)
            variant = self._swapped_in(item, new_id, last)
            item.update(item_id=new_id, price=variant["price"], options=clone(variant["options"]))
        order["status"] = "pending (item modified)"
        return order

    @write
    def modify_pending_order_payment(self, order_id: str, payment_method_id: str) -> Record:
        order = self._modifiable_order(order_id)
        self._method(order, payment_method_id)
        history = order["payment_history"]
        if len(history) != 1 or history[0]["transaction_type"] != "payment":
            raise self.refuse("There should be exactly one payment for a pending order")
        old_method_id, amount = history[0]["payment_method_id"], history[0]["amount"]
        if old_method_id == payment_method_id:
            raise self.refuse("The new payment method should be different from the current one")
        self._check_funds(order, payment_method_id, amount, "the order")
        self._credit(order, payment_method_id, -amount)
        self._credit(order, old_method_id, amount)
        moved = [_transaction("payment", amount, payment_method_id), _transaction("refund", amount, old_method_id)]
        return self._update(order, payment_history=history + moved)

    @write
    def modify_user_address(
        self, user_id: str, address1: str, address2: str, city: str, state: str, country: str, zip: str
    ) -> Record:
        user = self.get_user_details(user_id)
        address = self._address(address1=address1, address2=address2, city=city, country=country, state=state, zip=zip)
        return self.db.put("users", user_id, user | {"address": address})

    @write
    def return_delivered_order_items(self, order_id: str, item_ids: list[str], payment_method_id: str) -> Record:
        order = self._order(order_id, "delivered", "Non-delivered order cannot be returned")
        is_gift_card = self._method(order, payment_method_id)["source"] == "gift_card"
        if not is_gift_card and payment_method_id != order["payment_history"][0]["payment_method_id"]:
            raise self.refuse("Payment method should be the original payment method")
        self._check_items(order, item_ids, "Some item not found")
        return self._update(
            order, status="return requested", return_items=sorted(item_ids), return_payment_method_id=payment_method_id
        )

    def _order(self, order_id: str, status: str, otherwise: str) -> Record:
        order = self.get_order_details(order_id)
        if order["status"] != status:
            raise self.refuse(otherwise)
        return order

    def _modifiable_order(self, order_id: str) -> Record:
        order = self.get_order_details(order_id)
        if not self._is_modifiable(order["status"]):
            raise self.refuse("Non-pending order cannot be modified")
        return order

    def _update(self, order: Record, **fields: Any) -> Record:
        return self.db.put("orders", order["order_id"], order | fields)

    def _check_items(self, order: Record, item_ids: list[str], missing: str) -> None:
        held = [item["item_id"] for item in order["items"]]
        for item_id in item_ids:
            if item_ids.count(item_id) > held.count(item_id):
                raise self.refuse(missing, item_id)

    def _price_difference(self, order: Record, old_ids: list[str], new_ids: list[str], *, allow_same: bool) -> float:
        difference: float = 0
        for old_id, new_id in zip(old_ids, new_ids, strict=True):
            if old_id == new_id and not allow_same:
                self._on_same_item()
            item = _item(order, old_id)
            variant = self._variant(item, new_id)
            if not variant["available"]:
                raise self.refuse("New item {} not found or available", new_id)
            difference += variant["price"] - item["price"]
        return difference

    def _variant(self, item: Record, item_id: str) -> Record:
        variants: dict[str, Record] = self.get_product_details(item["product_id"])["variants"]
        if item_id not in variants:
            raise self.refuse("Variant not found", item_id)
        return variants[item_id]

    def _method(self, order: Record, method_id: str) -> Record:
        methods: dict[str, Record] = self.get_user_details(order["user_id"])["payment_methods"]
        if method_id not in methods:
            raise self.refuse("Payment method not found")
        return methods[method_id]

    def _check_funds(self, order: Record, method_id: str, amount: float, purpose: str) -> None:
        method = self._method(order, method_id)
        if method["source"] == "gift_card" and method["balance"] < amount:
            raise self.refuse("Insufficient gift card balance to pay for {}", purpose)

    def _credit(self, order: Record, method_id: str, amount: float) -> None:
        """Adds to a gift card's balance. The shop keeps none for other methods."""
        if self._method(order, method_id)["source"] == "gift_card":
            card = self.db.edit("users", order["user_id"])["payment_methods"][method_id]
            card["balance"] = round(card["balance"] + amount, 2)

    # The 2024 edition does each of the following differently.

    def _is_modifiable(self, status: str) -> bool:
        return "pending" in status

    def _address(self, **fields: Any) -> Record:
        return {name: as_str(value, name) for name, value in fields.items()}

    def _amount(self, amount: float) -> float:
        return float(amount)

    def _on_same_item(self) -> None:
        raise self.refuse("The new item id should be different from the old item id")

    def _swapped_in(self, item: Record, new_id: str, last: Record) -> Record:
        # A fault of the reference, kept because published scores depend on it.
        return last


class RetailTools2026(RetailTools):
    @read
    def get_item_details(self, item_id: str) -> Record:
        for product in self.db.records("products").values():
            variants: dict[str, Record] = product["variants"]
            if item_id in variants:
                return variants[item_id]
        raise self.refuse("Item not found")


def _item(order: Record, item_id: str) -> Record:
    items: list[Record] = order["items"]
    return next(item for item in items if item["item_id"] == item_id)


def _transaction(kind: str, amount: float, method_id: str) -> Record:
    return {"transaction_type": kind, "amount": amount, "payment_method_id": method_id}
