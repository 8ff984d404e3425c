"""The agent's tools, over the carrier's records."""

from operator import itemgetter

from domains.state import Record
from domains.telecom import accounts, billing
from domains.toolkit import ToolError, Toolkit, generic, read, write

_FINDERS = {"L": accounts.line, "D": accounts.device, "B": accounts.bill, "P": accounts.plan}


class CarrierTools(Toolkit):
    """The agent's tools. Numbers outside a record are returned as text, as the reference prints them."""

    @read
    def get_customer_by_phone(self, phone_number: str) -> Record:
        return self._shown(accounts.customer_by_phone(self.db, phone_number))

    @read
    def get_customer_by_id(self, customer_id: str) -> Record:
        return self._shown(accounts.customer(self.db, customer_id))

    @read
    def get_customer_by_name(self, full_name: str, dob: str) -> list[Record]:
        return [
            self._shown(customer)
            for customer in self.db.records("customers").values()
            if customer and customer["full_name"].lower() == full_name.lower() and customer["date_of_birth"] == dob
        ]

    @read
    def get_details_by_id(self, id: str) -> Record:
        if id.startswith("C"):
            return self.get_customer_by_id(id)
        if id[:1] not in _FINDERS:
            raise ToolError(f"Unknown ID format or type: {id}")
        return _FINDERS[id[0]](self.db, id)

    @write
    def suspend_line(self, customer_id: str, line_id: str, reason: str) -> Record:
        if accounts.owned_line(self.db, customer_id, line_id)["status"] != "Active":
            raise ToolError("Line must be active to suspend")
        line = self.db.edit("lines", line_id)
        line.update(status="Suspended", suspension_start_date=billing.TODAY)
        return {"message": "Line suspended successfully. $5/month holding fee will apply.", "line": line}

    @write
    def resume_line(self, customer_id: str, line_id: str) -> Record:
        if accounts.owned_line(self.db, customer_id, line_id)["status"] not in ("Suspended", "Pending Activation"):
            raise ToolError("Line must be suspended to resume")
        line = self.db.edit("lines", line_id)
        line.update(status="Active", suspension_start_date=None)
        return {"message": "Line resumed successfully", "line": line}

    @read
    def get_bills_for_customer(self, customer_id: str, limit: int = 12) -> list[Record]:
        bills = accounts.bills_of(self.db, self.get_customer_by_id(customer_id))
        return sorted(bills, key=itemgetter("issue_date"), reverse=True)[:limit]

    @write
    def send_payment_request(self, customer_id: str, bill_id: str) -> str:
        customer = accounts.customer(self.db, customer_id)
        if accounts.awaiting_payment(self.db, customer):
            raise ToolError("A bill is already awaiting payment for this customer")
        if bill_id not in customer["bill_ids"]:
            raise ToolError(f"Bill {bill_id} not found for customer {customer_id}")
        self.db.edit("bills", accounts.bill_key(self.db, bill_id))["status"] = "Awaiting Payment"
        return f"Payment request sent to the customer for bill {bill_id}"

    @read
    def get_data_usage(self, customer_id: str, line_id: str) -> Record:
        line = accounts.owned_line(self.db, customer_id, line_id)
        return {
            "line_id": line_id,
            "data_used_gb": str(line["data_used_gb"]),
            "data_limit_gb": str(accounts.plan(self.db, line["plan_id"])["data_limit_gb"]),
            "data_refueling_gb": str(line["data_refueling_gb"]),
            "cycle_end_date": billing.CYCLE_END,
        }

    @write
    def enable_roaming(self, customer_id: str, line_id: str) -> str:
        return self._set_roaming(customer_id, line_id, True)

    @write
    def disable_roaming(self, customer_id: str, line_id: str) -> str:
        return self._set_roaming(customer_id, line_id, False)

    @generic
    def transfer_to_human_agents(self, summary: str) -> str:
        return "Transfer successful"

    @write
    def refuel_data(self, customer_id: str, line_id: str, gb_amount: float) -> Record:
        plan_id = accounts.owned_line(self.db, customer_id, line_id)["plan_id"]
        if gb_amount <= 0:
            raise ToolError("Refuel amount must be positive")
        price = accounts.plan(self.db, plan_id)["data_refueling_price_per_gb"]
        cost = gb_amount * price
        line = self.db.edit("lines", line_id)
        line["data_refueling_gb"] += gb_amount
        billing.charge(billing.draft_bill(self.db, customer_id), cost, f"Data refueling: {gb_amount} GB at ${price}/GB")
        return {
            "message": f"Successfully added {gb_amount} GB of data for line {line_id} for ${cost:.2f}",
            "new_data_refueling_gb": str(line["data_refueling_gb"]),
            "charge": str(cost),
        }

    def _set_roaming(self, customer_id: str, line_id: str, enabled: bool) -> str:
        word = "enabled" if enabled else "disabled"
        if accounts.owned_line(self.db, customer_id, line_id)["roaming_enabled"] == enabled:
            return f"Roaming was already {word}"
        self.db.edit("lines", line_id)["roaming_enabled"] = enabled
        return f"Roaming {word} successfully"

    def _shown(self, customer: Record) -> Record:
        """A customer as a tool shows them. A new bill's id is first seen here, so this is where a replay adopts it."""
        if recorded := self.hints.get("bill_ids"):
            billing.adopt_ids(self.db, customer["customer_id"], recorded)
        return self.db["customers", customer["customer_id"]]
