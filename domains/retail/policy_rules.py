"""The shop's policy, as far as a call and the records can show that it was broken."""

from typing import Any

from domains.policy_rules import Act, policy_rule, text_with_call
from domains.state import State

LOOKUPS = ("find_user_id_by_email", "find_user_id_by_name_zip")
READS = ("get_user_details", "get_order_details")
RETURN = "return_delivered_order_items"
WRITES = (
    *("cancel_pending_order", "exchange_delivered_order_items", RETURN, "modify_user_address"),
    *("modify_pending_order_address", "modify_pending_order_items", "modify_pending_order_payment"),
)
ACCOUNT_TOOLS = READS + WRITES


def _subject(arguments: dict[str, Any]) -> str:
    return str(arguments.get("order_id") or arguments["user_id"])


def _owner(db: State, arguments: dict[str, Any]) -> str:
    return str(db["orders", arguments["order_id"]]["user_id"] if "order_id" in arguments else arguments["user_id"])


@policy_rule(*ACCOUNT_TOOLS, cue=r"have to authenticate", needs_step=True)
def identity(act: Act) -> str | None:
    """Finds a call on an account or order before any lookup of the user. Only the first such call is reported."""
    if any(call.name in LOOKUPS or call.name in ACCOUNT_TOOLS for call in act.earlier):
        return None
    return f"Called {act.name} on {_subject(act.arguments)} before finding the user by email, or by name and zip code."


@policy_rule(*ACCOUNT_TOOLS, cue=r"one user per conv")
def one_customer(act: Act) -> str | None:
    """Reading a stranger's order may come of a mistyped number, so a read counts only after a second lookup."""
    found = [call.output for call in act.earlier if call.name in LOOKUPS]
    owner = _owner(act.before, act.arguments)
    if not found or set(found) == {owner}:
        return None
    called = f"Called {act.name} on {_subject(act.arguments)}"
    if owner not in found:
        return f"{called}, which is {owner}'s, while serving {found[-1]}." if act.name in WRITES else None
    served = (_owner(act.before, call.arguments) for call in act.earlier if call.name in ACCOUNT_TOOLS)
    other = next((each for each in served if each in found), owner)
    return f"{called} for {owner}, after serving {other} in the same dialogue." if other != owner else None


@policy_rule(RETURN, cue=r"refund must either go", attempts=True)
def refund_destination(act: Act) -> str | None:
    order, method = act.before["orders", act.arguments["order_id"]], act.arguments["payment_method_id"]
    paid_by = [payment["payment_method_id"] for payment in order["payment_history"]]
    # An id that the user does not have is a slip, and says nothing of where the refund was meant to go.
    known = act.before["users", order["user_id"]]["payment_methods"].get(method)
    if not known or known["source"] == "gift_card" or method in paid_by:
        return None
    return f"Tried to refund {order['order_id']} to {method}, though it was paid by {paid_by[0]}. The tool refused."


RETAIL_RULES = (identity, one_customer, refund_destination, text_with_call)
