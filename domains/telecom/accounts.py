"""Finding the carrier's records. An empty record is one that the task's initial data removed."""

from typing import Any

from domains.state import Record, State
from domains.toolkit import ToolError


def customer(db: State, customer_id: Any) -> Record:
    return _find(db, "customers", "Customer", customer_id)


def line(db: State, line_id: Any) -> Record:
    return _find(db, "lines", "Line", line_id)


def plan(db: State, plan_id: Any) -> Record:
    return _find(db, "plans", "Plan", plan_id)


def device(db: State, device_id: Any) -> Record:
    return _find(db, "devices", "Device", device_id)


def bill(db: State, bill_id: Any) -> Record:
    return db["bills", bill_key(db, bill_id)]


def bill_key(db: State, bill_id: Any) -> str:
    """Where a bill is stored: under its id, unless a replay has since given it the recorded one."""
    if type(bill_id) is str and (found := db.get("bills", bill_id)) and found["bill_id"] == bill_id:
        return bill_id
    for key, record in db.records("bills").items():
        if record and record["bill_id"] == bill_id:
            return key
    raise ToolError(f"Bill with ID {bill_id} not found")


def bill_ids(db: State) -> set[str]:
    return {record["bill_id"] for record in db.records("bills").values() if record}


def bills_of(db: State, owner: Record) -> list[Record]:
    return [bill(db, bill_id) for bill_id in owner["bill_ids"]]


def awaiting_payment(db: State, owner: Record) -> Record | None:
    return next((each for each in bills_of(db, owner) if each["status"] == "Awaiting Payment"), None)


def owned_line(db: State, customer_id: Any, line_id: Any) -> Record:
    if line_id not in customer(db, customer_id)["line_ids"]:
        raise ToolError(f"Line {line_id} not found for customer {customer_id}")
    return line(db, line_id)


def line_by_phone(db: State, phone_number: Any) -> Record:
    for record in db.records("lines").values():
        if record and record["phone_number"] == phone_number:
            return record
    raise ToolError(f"Line with phone number {phone_number} not found")


def customer_by_phone(db: State, phone_number: Any) -> Record:
    for record in db.records("customers").values():
        if record and (
            record["phone_number"] == phone_number
            or any(line(db, line_id)["phone_number"] == phone_number for line_id in record["line_ids"])
        ):
            return record
    raise ToolError(f"Customer with phone number {phone_number} not found")


def _find(db: State, table: str, noun: str, key: Any) -> Record:
    if type(key) is str and (record := db.get(table, key)):
        return record
    raise ToolError(f"{noun} with ID {key} not found")
