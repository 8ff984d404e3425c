"""Opening bills and adding charges to them."""

import re
from datetime import date, timedelta
from zlib import crc32

from domains.state import Record, State
from domains.telecom import accounts

#: The benchmark's clock stands still.
TODAY = "2025-02-25"
CYCLE_END = "2025-02-28"
LAST_MONTH = ("2025-01-01", "2025-01-31")
NEXT_MONTH = ("2025-03-01", "2025-03-31")
DAYS_TO_PAY = 14
_RANDOM_ID = re.compile(r'"(B[0-9a-f]{8})"')


def open_bill(db: State, customer_id: str, bill_id: str, period: tuple[str, str], status: str) -> Record:
    start, end = period
    db.edit("customers", customer_id)["bill_ids"].append(bill_id)
    bill = {
        "bill_id": bill_id,
        "customer_id": customer_id,
        "period_start": start,
        "period_end": end,
        "issue_date": start,
        "total_due": 0.0,
        "due_date": str(date.fromisoformat(start) + timedelta(days=DAYS_TO_PAY)),
        "line_items": [],
        "status": status,
    }
    return db.put("bills", bill_id, bill)


def draft_bill(db: State, customer_id: str) -> Record:
    """The bill that takes new charges, open for writing. It is created if the customer has none."""
    owner = accounts.customer(db, customer_id)
    for bill_id in owner["bill_ids"]:
        if accounts.bill(db, bill_id)["status"] == "Draft":
            return db.edit("bills", accounts.bill_key(db, bill_id))
    return open_bill(db, customer_id, _new_id(customer_id, len(owner["bill_ids"])), NEXT_MONTH, "Draft")


def charge(bill: Record, amount: float, description: str) -> None:
    kind = "Credit" if amount < 0 else "Charge"
    bill["line_items"].append({"description": description, "amount": amount, "date": TODAY, "item_type": kind})
    bill["total_due"] += amount


def random_ids(output: str) -> list[str]:
    """The ids in a recorded output that have the form of the reference's random ones."""
    return list(dict.fromkeys(_RANDOM_ID.findall(output)))


def adopt_ids(db: State, customer_id: str, recorded: list[str]) -> None:
    """Give the bills opened in this trial the ids that the recording shows for them, oldest first."""
    taken = accounts.bill_ids(db)
    owned = accounts.customer(db, customer_id)["bill_ids"]
    ours = [(index, bill_id) for index, bill_id in enumerate(owned) if bill_id == _new_id(customer_id, index)]
    for (index, key), adopted in zip(ours, (each for each in recorded if each not in taken), strict=False):
        db.edit("bills", key)["bill_id"] = adopted
        db.edit("customers", customer_id)["bill_ids"][index] = adopted


def _new_id(customer_id: str, index: int) -> str:
    return f"B{crc32(f'{customer_id}/{index}'.encode()):08x}"
