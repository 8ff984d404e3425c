"""What passes between carrier and phone. It runs after every call, so it writes only when something differs."""

from domains.state import State
from domains.telecom import accounts
from domains.telecom.schema import SURROUNDINGS


def synchronise(db: State) -> None:
    surroundings = db[SURROUNDINGS]
    number = surroundings["phone_number"]
    if number is None:
        return
    line = accounts.line_by_phone(db, number)
    allowance = accounts.plan(db, line["plan_id"])["data_limit_gb"] + line["data_refueling_gb"]
    service = {
        "line_active": line["status"] == "Active",
        "roaming_allowed": line["roaming_enabled"],
        "mobile_data_usage_exceeded": line["data_used_gb"] >= allowance,
    }
    if not service.items() <= surroundings.items():
        db.edit(*SURROUNDINGS).update(service)

    request = surroundings["payment_request"]
    if request and request["paid"]:
        db.edit("bills", accounts.bill_key(db, request["bill_id"]))["status"] = "Paid"
        request = db.edit(*SURROUNDINGS)["payment_request"] = None
    if not request and (bill := accounts.awaiting_payment(db, accounts.customer_by_phone(db, number))):
        request = {"bill_id": bill["bill_id"], "amount_due": bill["total_due"], "paid": False}
        db.edit(*SURROUNDINGS)["payment_request"] = request
