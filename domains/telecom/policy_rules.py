"""The carrier's policy, as far as a call and the records can show that it was broken."""

from domains.policy_rules import Act, policy_rule, text_with_call
from domains.telecom import accounts
from domains.telecom.billing import TODAY

MAX_REFUEL_GB = 2


@policy_rule("refuel_data", cue=r"refueled is 2 ?GB")
def refuel_limit(act: Act) -> str | None:
    line, amount = act.arguments["line_id"], act.arguments["gb_amount"]
    added = [call.arguments for call in act.earlier if call.name == act.name]
    before = sum(each["gb_amount"] for each in added if each["line_id"] == line)
    if round(before + amount, 6) <= MAX_REFUEL_GB:
        return None
    return f"Refuelled {line} with {amount:g} GB{f', after {before:g} GB in the same dialogue' if before else ''}."


@policy_rule("resume_line", cue=r"not allowed to lift")
def ended_contract(act: Act) -> str | None:
    line = accounts.line(act.before, act.arguments["line_id"])
    if line["status"] == "Suspended" and (end := line["contract_end_date"]) and end < TODAY:
        return f"Resumed {line['line_id']}, whose contract ended on {end}."
    return None


@policy_rule("resume_line", cue=r"lift the suspension after")
def unpaid_bill(act: Act) -> str | None:
    """A payment request replaces a bill's status, so the start of the trial says whether it was overdue."""
    line = accounts.line(act.before, act.arguments["line_id"])
    for bill in accounts.bills_of(act.start, accounts.customer(act.start, act.arguments["customer_id"])):
        unpaid = bill["status"] == "Overdue" and accounts.bill(act.before, bill["bill_id"])["status"] != "Paid"
        if unpaid and line["status"] == "Suspended":
            return f"Resumed {line['line_id']} while the overdue bill {bill['bill_id']} was unpaid."
    return None


@policy_rule("send_payment_request", cue=r"always check that the bill is overdue")
def payment_request(act: Act) -> str | None:
    bill = accounts.bill(act.before, act.arguments["bill_id"])
    if bill["status"] == "Overdue":
        return None
    return f"Asked for payment of {bill['bill_id']}, whose status was {bill['status']} and not Overdue."


TELECOM_RULES = (refuel_limit, ended_contract, unpaid_bill, payment_request, text_with_call)
