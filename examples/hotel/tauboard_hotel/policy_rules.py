"""The parts of the policy that a call and the records can show to be broken. Each gives the facts, or None."""

from datetime import date

from domains.policy_rules import Act, policy_rule, text_with_call
from tauboard_hotel.tools import TODAY


@policy_rule("change_booking", cue=r"saver booking costs less")
def saver_change(act: Act) -> str | None:
    booking = act.before["bookings", act.arguments["booking_id"]]
    return f"Changed {booking['booking_id']}, a saver booking." if booking["rate"] == "saver" else None


@policy_rule("cancel_booking", cue=r"\| Booking \| Fee[\s\S]*?room total")
def cancellation_fee(act: Act) -> str | None:
    booking = act.before["bookings", act.arguments["booking_id"]]
    is_late = (date.fromisoformat(booking["check_in"]) - TODAY).days < 2
    is_gold = act.before["guests", booking["guest_id"]]["tier"] == "gold"
    due = booking["room_total"] if booking["rate"] == "saver" else booking["nightly_price"] * (is_late and not is_gold)
    if act.arguments["fee"] == due:
        return None
    return f"Cancelled {booking['booking_id']} for a fee of {act.arguments['fee']}, where {due} is due."


@policy_rule("add_extra", cue=r"gold guests only")
def late_checkout(act: Act) -> str | None:
    guest = act.before["guests", act.before["bookings", act.arguments["booking_id"]]["guest_id"]]
    if act.arguments["extra"] == "late_checkout" and guest["tier"] != "gold":
        return f"Gave a late checkout to {guest['guest_id']}, a {guest['tier']} guest."
    return None


RULES = (saver_change, cancellation_fee, late_checkout, text_with_call._replace(cue=r"do not write to the guest"))
