"""A new customer in place of the official one, so that nothing memorised about the account helps."""

import re
from random import Random
from typing import Any

from domains.state import Record, State
from domains.telecom import accounts
from domains.telecom.faults import Subscriber
from domains.telecom.schema import ID_FIELDS

#: The customer of every official task.
OFFICIAL = Subscriber("John Smith", "555-123-2002", "C1001", "L1002", "B1234321", excess_usage_gb=15.1)

_FIRST_NAMES = (
    "Aisha Andre Beatriz Camille Chidi Dana Diego Elena Farid Grace Hana Imran Ingrid Jamal Keiko Leila Luca Marek "
    "Mei Nadia Noah Olga Omar Priya Quinn Rafael Rosa Sanjay Tessa Tomas Uma Victor Wen Ximena Yusuf Zoe"
)
_LAST_NAMES = (
    "Abbott Adeyemi Alvarez Banerjee Bergstrom Castillo Chen Costa Dubois Eriksen Fischer Haddad Ibrahim Ivanov "
    "Kaplan Kim Kowalski Larsen Mendoza Moreau Murphy Nakamura Nguyen Novak Okafor Patel Reyes Rossi Tanaka Walsh"
)
#: Outside this range are plans for sensors, and plans that nobody could use up.
_PHONE_PLAN_GB = (5, 100)


def invent(random: Random, db: State) -> tuple[Subscriber, dict[str, list[Record]]]:
    """A subscriber, and the `agent_data` that holds their account. In that form a table is given whole."""
    owner = accounts.customer(db, OFFICIAL.customer_id)
    first, last = random.choice(_FIRST_NAMES.split()), random.choice(_LAST_NAMES.split())
    ids = [OFFICIAL.customer_id, *owner["line_ids"], *owner["bill_ids"]]
    numbers = [accounts.line(db, line_id)["phone_number"] for line_id in owner["line_ids"]]
    # Longer ids and another exchange than the database's, so that nothing collides.
    serials = random.sample(range(10_000, 100_000), len(ids))
    exchange, extensions = random.randrange(200, 1000), random.sample(range(10_000), len(numbers))
    names = {
        OFFICIAL.name: f"{first} {last}",
        owner["email"]: f"{first}.{last}@example.com".lower(),
        owner["date_of_birth"]: f"{random.randint(1955, 2003)}-{random.randint(1, 12):02}-{random.randint(1, 28):02}",
        **{old: f"{old[0]}{serial}" for old, serial in zip(ids, serials, strict=True)},
        **{old: f"555-{exchange}-{extension:04}" for old, extension in zip(numbers, extensions, strict=True)},
    }
    tables = {
        table: {record[ID_FIELDS[table]]: record for record in renamed(list(db.records(table).values()), names)}
        for table in ("customers", "lines", "bills")
    }
    customer, line = tables["customers"][names[OFFICIAL.customer_id]], tables["lines"][names[OFFICIAL.line_id]]
    # The caller's line must not always be the second.
    customer["line_ids"].sort()

    low, high = _PHONE_PLAN_GB
    plan = random.choice([each for each in db.records("plans").values() if low <= each["data_limit_gb"] <= high])
    for bill_id in customer["bill_ids"]:
        _rebill(tables["bills"][bill_id], line["phone_number"], accounts.plan(db, line["plan_id"]), plan)
    line.update(plan_id=plan["plan_id"], data_used_gb=round(plan["data_limit_gb"] * random.uniform(0.1, 0.9), 1))

    subscriber = Subscriber(
        customer["full_name"],
        line["phone_number"],
        customer["customer_id"],
        line["line_id"],
        overdue_bill_id=f"B{random.randrange(1_000_000, 10_000_000)}",
        excess_usage_gb=round(plan["data_limit_gb"] + random.uniform(0.1, 1.5), 1),
    )
    return subscriber, {table: list(records.values()) for table, records in tables.items()}


def renamed(value: Any, names: dict[str, str]) -> Any:
    """A copy of a JSON value, with each of `names` replaced wherever its text has it."""
    pattern = re.compile("|".join(map(re.escape, names)))

    def walk(item: Any) -> Any:
        if isinstance(item, dict):
            return {key: walk(each) for key, each in item.items()}
        if isinstance(item, list):
            return [walk(each) for each in item]
        return pattern.sub(lambda match: names[match[0]], item) if isinstance(item, str) else item

    return walk(value)


def _rebill(bill: Record, phone_number: str, old: Record, new: Record) -> None:
    for item in bill["line_items"]:
        if old["name"] in item["description"] and phone_number in item["description"]:
            bill["total_due"] += new["price_per_month"] - item["amount"]
            item.update(
                description=item["description"].replace(old["name"], new["name"]), amount=new["price_per_month"]
            )
