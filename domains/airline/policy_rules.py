"""The airline's policy, as far as a call and the records can show that it was broken."""

from collections import Counter
from collections.abc import Iterable

from domains.policy_rules import Act, MadeCall, PolicyRule, policy_rule, text_with_call
from domains.state import Record, State

#: Twenty-four hours before the benchmark's clock.
A_DAY_AGO = "2024-05-14T15:00:00"
MAX_PASSENGERS = 5
MAX_METHODS = {"certificate": 1, "credit_card": 1, "gift_card": 3}
CABINS = ("basic_economy", "economy", "business")
#: For each passenger, by membership and then by cabin.
FREE_BAGS = {"regular": (0, 1, 2), "silver": (1, 2, 3), "gold": (2, 3, 4)}
FREE_BAGS_2024 = FREE_BAGS | {"gold": (2, 3, 3)}
#: Dollars for each passenger, by the flight's status.
GESTURES = {"cancelled": 100, "delayed": 50}
BOOK, CANCEL, BAGS = "book_reservation", "cancel_reservation", "update_reservation_baggages"
FLIGHTS, PASSENGERS = "update_reservation_flights", "update_reservation_passengers"


def _held(act: Act) -> Record:
    return act.before["reservations", act.arguments["reservation_id"]]


def _calls_on(held: Record, calls: Iterable[MadeCall], *tools: str) -> list[MadeCall]:
    return [call for call in calls if call.name in tools and call.arguments["reservation_id"] == held["reservation_id"]]


def _cabin(act: Act, held: Record) -> str:
    """The cabin that was last paid for. The 2024 tool charges for a new one and does not record it."""
    changes = _calls_on(held, act.earlier, FLIGHTS)
    return str(changes[-1].arguments["cabin"] if changes else held["cabin"])


def _legs_with(db: State, held: Record, *statuses: str) -> list[str]:
    return [
        f"{leg['flight_number']} on {leg['date']}"
        for leg in held["flights"]
        if db["flights", leg["flight_number"]]["dates"][leg["date"]]["status"] in statuses
    ]


def _itinerary(legs: list[Record]) -> set[tuple[str, str]]:
    return {(leg["flight_number"], leg["date"]) for leg in legs}


def _words(name: str) -> str:
    return name.replace("_", " ")


@policy_rule(CANCEL, cue=r"can be cancelled (?:if any of|within 24)")
def cancellation(act: Act) -> str | None:
    """Whether insurance covers the user's reason takes judgement, so an insured trip may always be cancelled."""
    held = _held(act)
    cabin = _cabin(act, held)
    allowed = held["created_at"] >= A_DAY_AGO or cabin == "business" or held["insurance"] == "yes"
    if allowed or _legs_with(act.before, held, "cancelled"):
        return None
    return (
        f"Cancelled {held['reservation_id']}, which is in {_words(cabin)}, has no insurance, was booked more than 24 "
        f"hours before ({held['created_at'].replace('T', ' ')}), and has no flight that the airline cancelled."
    )


@policy_rule(CANCEL, cue=r"cannot help and transfer")
def flown_trip(act: Act) -> str | None:
    held = _held(act)
    flown = _legs_with(act.before, held, "landed", "flying")
    return f"Cancelled {held['reservation_id']}, though {flown[0]} had already taken off." if flown else None


@policy_rule(FLIGHTS, cue=r"cabin cannot be changed if")
def flown_cabin(act: Act) -> str | None:
    held = _held(act)
    if act.arguments["cabin"] != held["cabin"] and (flown := _legs_with(act.before, held, "landed", "flying")):
        return f"Changed the cabin of {held['reservation_id']}, though {flown[0]} had already taken off."
    return None


@policy_rule(FLIGHTS, cue=r"basic economy flights cannot")
def basic_economy(act: Act) -> str | None:
    held, cabin = _held(act), act.arguments["cabin"]
    if _cabin(act, held) != "basic_economy" or _itinerary(act.arguments["flights"]) == _itinerary(held["flights"]):
        return None
    moved = "" if cabin == "basic_economy" else f", in the call that moved it to {cabin}"
    return f"Changed the flights of {held['reservation_id']} while it was in basic economy{moved}."


@policy_rule(FLIGHTS, cue=r"without changing the origin")
def route(act: Act) -> str | None:
    held = _held(act)
    origin, destination = held["origin"], held["destination"]

    def shape(legs: list[Record]) -> tuple[bool, bool, bool]:
        starts, ends = ({leg[end] for leg in legs} for end in ("origin", "destination"))
        return origin in starts, destination in ends, (origin in ends) == (held["flight_type"] == "round_trip")

    legs = [act.before["flights", leg["flight_number"]] for leg in act.arguments["flights"]]
    # Some records disagree with their own flights, so only what held before the call can be broken by it.
    if all(now or not was for was, now in zip(shape(held["flights"]), shape(legs), strict=True)):
        return None
    flown = ", ".join(f"{leg['origin']}–{leg['destination']}" for leg in legs[:8]) or "nowhere"
    trip = f"a {_words(held['flight_type']).removesuffix(' trip')} trip from {origin} to {destination}"
    return f"{held['reservation_id']} is {trip}, and its new flights go {flown}."


@policy_rule(PASSENGERS, cue=r"cannot modify the number", attempts=True)
def passenger_count(act: Act) -> str | None:
    held, given = _held(act), act.arguments["passengers"]
    if isinstance(given, list) and len(given) != len(held["passengers"]):
        change = f"from {len(held['passengers'])} to {len(given)}"
        return f"Tried to change the number of passengers on {held['reservation_id']} {change}. The tool refused."
    return None


@policy_rule(BOOK, cue=r"at most five")
def passenger_limit(act: Act) -> str | None:
    given = act.arguments["passengers"]
    too_many = isinstance(given, list) and len(given) > MAX_PASSENGERS
    return f"Booked {len(given)} passengers on one reservation." if too_many else None


@policy_rule(BOOK, cue=r"at most one travel cert", argument="payment_methods")
def payment_mix(act: Act) -> str | None:
    methods = act.before["users", act.arguments["user_id"]]["payment_methods"]
    used = Counter(methods[key]["source"] for key in {each["payment_id"] for each in act.arguments["payment_methods"]})
    over = [f"{used[source]} {_words(source)}s" for source, most in MAX_METHODS.items() if used[source] > most]
    return f"Paid for one reservation with {' and '.join(over)}." if over else None


@policy_rule(BAGS, cue=r"not remove checked")
def bag_removal(act: Act) -> str | None:
    """Taking back bags that were added in this dialogue corrects a mistake, and is let be."""
    held, total = _held(act), act.arguments["total_baggages"]
    first = act.start.get("reservations", held["reservation_id"])
    if first and total < min(first["total_baggages"], held["total_baggages"]):
        return f"Cut the checked bags on {held['reservation_id']} from {held['total_baggages']} to {total}."
    return None


def _bag_rule(free_bags: dict[str, tuple[int, int, int]]) -> PolicyRule:
    @policy_rule(BOOK, BAGS, cue=r"checked bag allowance", argument="nonfree_baggages")
    def bag_allowance(act: Act) -> str | None:
        total, paid = act.arguments["total_baggages"], act.arguments["nonfree_baggages"]
        if act.name == BOOK:
            held, cabins, had, had_paid = act.arguments, [act.arguments["cabin"]], 0, 0
        else:
            held = _held(act)
            # Bags may be priced for a cabin that the next call moves to.
            cabins = [_cabin(act, held), *(call.arguments["cabin"] for call in _calls_on(held, act.later, FLIGHTS))]
            had, had_paid = held["total_baggages"], held["nonfree_baggages"]
        tier, people = act.before["users", held["user_id"]]["membership"], len(held["passengers"])
        free = [free_bags[tier][CABINS.index(cabin)] * people for cabin in cabins]
        # Bags that were on the reservation already may stay as they were priced.
        if any(min(total - each, had_paid + total - had) <= paid <= max(total - each, had_paid) for each in free):
            return None
        party = f"{people} passenger{'' if people == 1 else 's'} in {_words(cabins[0])}"
        return f"Marked {paid} of {total} checked bags as paid, where a {tier} member with {party} gets {free[0]} free."

    return bag_allowance


@policy_rule("send_certificate", cue=r"(?:do not compensate if|if the user is silver)[\s\S]{0,900}\$50 times")
def compensation(act: Act) -> str | None:
    """The call names no reservation, so it breaks the rule only if none of the user's could justify it."""
    user, amount = act.start["users", act.arguments["user_id"]], act.arguments["amount"]
    trips = [act.start["reservations", key] for key in user["reservations"]]
    sent = f"Sent a ${amount:g} certificate"
    hit = [(held, status) for held in trips for status in GESTURES if _legs_with(act.start, held, status)]
    if not hit:
        return f"{sent}, though none of the user's flights has the status cancelled or delayed."
    if user["membership"] == "regular":
        hit = [each for each in hit if each[0]["insurance"] == "yes" or "business" in _cabins(act, each[0])]
        if not hit:
            return f"{sent} to a regular member whose disrupted trips are uninsured and not in business."
    due = [(held, status, GESTURES[status] * len(held["passengers"])) for held, status in hit]
    calls = [*act.earlier, *act.later]
    owed = [sum_ for held, status, sum_ in due if status == "cancelled" or _calls_on(held, calls, CANCEL, FLIGHTS)]
    if amount in _sums(owed):
        return None
    if waiting := [held["reservation_id"] for held, _, sum_ in due if sum_ == amount]:
        return f"{sent} for a delay, and neither changed nor cancelled {' or '.join(waiting)}."
    offers = " or ".join(f"${sum_} for the {status} flight on {held['reservation_id']}" for held, status, sum_ in due)
    return f"{sent}, where the policy's amount is {offers}."


def _cabins(act: Act, held: Record) -> tuple[str, str]:
    return held["cabin"], _cabin(act, held)


def _sums(amounts: list[int]) -> set[int]:
    """One certificate may stand for several reservations."""
    sums: set[int] = set()
    for amount in amounts:
        sums |= {amount, *(each + amount for each in sums)}
    return sums


_EVERY_EDITION = (
    *(cancellation, flown_trip, basic_economy, route, passenger_count, passenger_limit),
    *(payment_mix, bag_removal, compensation, text_with_call),
)
AIRLINE_RULES = (_bag_rule(FREE_BAGS), flown_cabin, *_EVERY_EDITION)
AIRLINE_RULES_2024 = (_bag_rule(FREE_BAGS_2024), *_EVERY_EDITION)
