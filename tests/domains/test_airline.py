"""Each rule and refusal of the airline's tools, in 2024 and since."""

import pytest

from tests.domains.desks import Desk

DAY, NEXT_DAY = "2024-05-20", "2024-05-21"
ANN = {"first_name": "Ann", "last_name": "Lee", "dob": "1990-01-01"}
BOB = {"first_name": "Bob", "last_name": "Lee", "dob": "1991-01-01"}


def on_sale(economy):
    seats = {"basic_economy": 1, "economy": 9, "business": 2}
    return {
        "status": "available",
        "available_seats": seats,
        "prices": {"basic_economy": 60, "economy": economy, "business": 400},
    }


def flight(number, origin, destination, leaves, arrives, dates):
    route = {"flight_number": number, "origin": origin, "destination": destination}
    return route | {"scheduled_departure_time_est": leaves, "scheduled_arrival_time_est": arrives, "dates": dates}


FLIGHTS = [
    flight("F1", "JFK", "ORD", "08:00:00", "10:00:00", {DAY: on_sale(100), NEXT_DAY: {"status": "cancelled"}}),
    flight("F2", "ORD", "SFO", "10:00:00", "14:00:00", {DAY: on_sale(150), NEXT_DAY: on_sale(155)}),
    flight("F3", "ORD", "SFO", "09:59:00", "13:00:00", {DAY: on_sale(70), NEXT_DAY: on_sale(75)}),
    flight("F4", "BOS", "ORD", "23:00:00", "01:00:00+1", {DAY: on_sale(90)}),
    flight("F5", "ORD", "SFO", "12:00:00", "16:00:00", {DAY: {"status": "delayed"}}),
]
HELD = {"flight_number": "F1", "origin": "JFK", "destination": "ORD", "date": DAY, "price": 80}
DATABASE = {
    "flights": {each["flight_number"]: each for each in FLIGHTS},
    "users": {
        "ann": {
            "payment_methods": {
                "card": {"source": "credit_card"},
                "gift": {"source": "gift_card", "amount": 100},
                "voucher": {"source": "certificate", "amount": 150},
            },
            "reservations": ["R1"],
        }
    },
    "reservations": {
        "R1": {
            "reservation_id": "R1",
            "user_id": "ann",
            "cabin": "economy",
            "flights": [HELD],
            "passengers": [ANN, BOB],
            "payment_history": [{"payment_id": "card", "amount": 160}],
            "total_baggages": 2,
            "nonfree_baggages": 1,
        }
    },
}


def legs(*numbers, date=DAY):
    return [{"flight_number": number, "date": date} for number in numbers]


def paying(**amounts):
    return [{"payment_id": key, "amount": amount} for key, amount in amounts.items()]


BOOK, BAGS = "book_reservation", "update_reservation_baggages"
REBOOK, PEOPLE = "update_reservation_flights", "update_reservation_passengers"
SOUND = {
    BOOK: {"user_id": "ann", "origin": "JFK", "destination": "ORD", "flight_type": "one_way", "cabin": "economy"}
    | {"flights": legs("F1"), "passengers": [ANN, BOB], "payment_methods": paying(card=200)}
    | {"total_baggages": 0, "nonfree_baggages": 0, "insurance": "no"},
    BAGS: {"reservation_id": "R1", "total_baggages": 4, "nonfree_baggages": 3, "payment_id": "card"},
    REBOOK: {"reservation_id": "R1", "cabin": "economy", "flights": legs("F1", "F2"), "payment_id": "card"},
    PEOPLE: {"reservation_id": "R1", "passengers": [BOB, BOB]},
}


def sound(tool, **changes):
    return SOUND.get(tool, {}) | changes


@pytest.fixture(params=["2024", "2025", "2026"])
def desk(request):
    return Desk("airline", request.param, DATABASE)


@pytest.fixture
def now():
    return Desk("airline", "2026", DATABASE)


@pytest.fixture
def old():
    return Desk("airline", "2024", DATABASE)


NO_USER = ("User x not found", "user not found")
NO_RESERVATION = ("Reservation x not found", "reservation not found")


@pytest.mark.parametrize(
    ("tool", "change", "words", "words_in_2024"),
    [
        ("get_user_details", {"user_id": "x"}, *NO_USER),
        ("send_certificate", {"user_id": "x", "amount": 1}, *NO_USER),
        (BOOK, {"user_id": "x"}, *NO_USER),
        ("get_reservation_details", {"reservation_id": "x"}, "Reservation x not found", "user not found"),
        *[(tool, {"reservation_id": "x"}, *NO_RESERVATION) for tool in ("cancel_reservation", BAGS, REBOOK, PEOPLE)],
        *[
            (tool, *case)
            for tool in (BOOK, REBOOK)
            for case in [
                ({"flights": legs("x")}, "Flight x not found", "flight x not found"),
                (
                    {"flights": legs("F1", date="x")},
                    "Flight F1 not found on date x",
                    "flight F1 not found on date x",
                ),
                (
                    {"flights": legs("F5")},
                    "Flight F5 not available on date 2024-05-20",
                    "flight F5 not available on date 2024-05-20",
                ),
                ({"cabin": "basic_economy"}, "Not enough seats on flight F1", "not enough seats on flight F1"),
            ]
        ],
        (BOOK, {"payment_methods": paying(x=200)}, "Payment method x not found", "payment method x not found"),
        (
            BOOK,
            {"payment_methods": paying(gift=101, card=99)},
            "Not enough balance in payment method gift",
            "not enough balance in payment method gift",
        ),
        (
            BOOK,
            {"payment_methods": paying(voucher=151, card=49)},
            "Not enough balance in payment method voucher",
            "not enough balance in payment method voucher",
        ),
        *[
            (
                BOOK,
                {"payment_methods": paying(card=paid)},
                f"Payment amount does not add up, total price is 200, but paid {paid}",
                f"payment amount does not add up, total price is 200, but paid {paid}",
            )
            for paid in (199, 201)
        ],
        *[
            (tool, *case)
            for tool in (BAGS, REBOOK)
            for case in [
                ({"payment_id": "x"}, "Payment method not found", "payment method not found"),
                (
                    {"payment_id": "voucher"},
                    "Certificate cannot be used to update reservation",
                    "certificate cannot be used to update reservation",
                ),
            ]
        ],
        (
            BAGS,
            {"payment_id": "gift", "nonfree_baggages": 4},
            "Gift card balance is not enough",
            "gift card balance is not enough",
        ),
        (PEOPLE, {"passengers": [ANN]}, "Number of passengers does not match", "number of passengers does not match"),
        ("calculate", {"expression": "2 + x"}, "Invalid characters in expression", "invalid characters in expression"),
    ],
)
def test_refusals(now, old, tool, change, words, words_in_2024):
    assert now.refusal(tool, **sound(tool, **change)) == f"Error: {words}"
    assert old.refusal(tool, **sound(tool, **change)) == f"Error: {words_in_2024}"


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"flight_type": "open"}, "flight_type must be one of round_trip, one_way, not 'open'"),
        ({"insurance": "maybe"}, "insurance must be one of yes, no, not 'maybe'"),
        ({"origin": 1}, "origin must be a string, not 1"),
        ({"destination": 1}, "destination must be a string, not 1"),
        ({"total_baggages": 1.5}, "total_baggages must be a valid int, not 1.5"),
        ({"passengers": ["Ann", "Bob"]}, "passengers must be a list of objects"),
        ({"passengers": [{"dob": ""}, BOB]}, "missing first_name, last_name in {'dob': ''}"),
    ],
)
def test_only_2024_books_with_unsound_arguments(now, old, change, words):
    assert now.refusal(BOOK, **sound(BOOK, **change)) == f"Error: {words}"
    assert old.answer(BOOK, **sound(BOOK, **change)).items() >= change.items()


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"cabin": "first"}, "cabin must be one of business, economy, basic_economy, not 'first'"),
        ({"flights": ["F1"]}, "flights must be a list of objects"),
        ({"payment_methods": ["card"]}, "payment_history must be a list of objects"),
        ({"nonfree_baggages": 0.5}, "nonfree_baggages must be a valid int, not 0.5"),
    ],
)
def test_other_unsound_arguments(now, change, words):
    assert now.refusal(BOOK, **sound(BOOK, **change)) == f"Error: {words}"


def test_a_booking_costs_its_seats_50_a_bag_and_30_a_passenger_for_insurance(desk):
    extras = {"flights": legs("F1", "F2"), "total_baggages": 4, "nonfree_baggages": 3, "insurance": "yes"}
    booked = desk.answer(BOOK, **sound(BOOK, **extras, payment_methods=paying(card=710)))
    assert (booked["reservation_id"], booked["created_at"]) == ("HATHAT", "2024-05-15T15:00:00")
    assert booked["flights"] == [
        {"flight_number": "F1", "origin": "JFK", "destination": "ORD", "date": DAY, "price": 100},
        {"flight_number": "F2", "origin": "ORD", "destination": "SFO", "date": DAY, "price": 150},
    ]
    assert desk.answer("get_reservation_details", reservation_id="HATHAT") == booked


def test_a_booking_draws_on_a_gift_card_and_uses_up_a_certificate(desk):
    desk.answer(BOOK, **sound(BOOK, payment_methods=paying(gift=100, voucher=100)))
    assert desk.answer("get_user_details", user_id="ann") == {
        "payment_methods": {"card": {"source": "credit_card"}, "gift": {"source": "gift_card", "amount": 0}},
        "reservations": ["R1", "HATHAT"],
    }


def test_a_booking_takes_seats_and_has_a_status_except_in_2024(now, old):
    last_seats = sound(BOOK, cabin="business", payment_methods=paying(card=800))
    changed = now.changes(BOOK, **last_seats)
    assert changed["flights.F1.dates.2024-05-20.available_seats.business"] == 0
    assert changed["reservations.HATHAT"]["status"] is None
    changed = old.changes(BOOK, **last_seats)
    assert changed.keys() == {"users.ann.reservations[1]", "reservations.HATHAT"}
    assert "status" not in changed["reservations.HATHAT"]


def test_a_fourth_booking_is_refused_or_in_2024_replaces_the_third(now, old):
    assert [now.answer(BOOK, **SOUND[BOOK])["reservation_id"] for _ in range(3)] == ["HATHAT", "HATHAU", "HATHAV"]
    assert now.refusal(BOOK, **SOUND[BOOK]) == "Error: Too many reservations"
    assert [old.answer(BOOK, **SOUND[BOOK])["reservation_id"] for _ in range(4)][2:] == ["HATHAV", "HATHAV"]


def test_only_2024_keeps_extra_keys(now, old):
    booking = sound(BOOK, flights=[{"flight_number": "F1", "date": DAY, "note": "x"}])
    assert ["note" in each.answer(BOOK, **booking)["flights"][0] for each in (now, old)] == [False, True]


def test_cancelling_refunds_each_payment_on_paper_only(desk):
    assert desk.changes("cancel_reservation", reservation_id="R1") == {
        "reservations.R1.payment_history[1]": {"payment_id": "card", "amount": -160},
        "reservations.R1.status": "cancelled",
    }


def test_cancelling_again_and_again_is_bounded(now):
    for _ in range(10):
        now.answer("cancel_reservation", reservation_id="R1")
    assert now.refusal("cancel_reservation", reservation_id="R1") == "Error: a reservation holds at most 1024 payments"


@pytest.mark.parametrize(
    ("edition", "stored", "words"), [("2026", "50.0", "Too many certificates"), ("2024", "50", "too many certificates")]
)
def test_a_user_gets_three_certificates(edition, stored, words):
    desk = Desk("airline", edition, DATABASE)
    for number in (3221322, 3221323, 3221324):
        said = desk.answer("send_certificate", user_id="ann", amount=50)
        assert said == f"Certificate certificate_{number} added to user ann with amount 50."
    assert desk.refusal("send_certificate", user_id="ann", amount=50) == f"Error: {words}"
    last = desk.answer("get_user_details", user_id="ann")["payment_methods"]["certificate_3221324"]
    assert last == {"source": "certificate", "id": "certificate_3221324", "amount": 50}
    assert repr(last["amount"]) == stored


def test_each_further_paid_bag_costs_50(desk):
    assert desk.changes(BAGS, **sound(BAGS, payment_id="gift")) == {
        "users.ann.payment_methods.gift.amount": 0,
        "reservations.R1.payment_history[1]": {"payment_id": "gift", "amount": 100},
        "reservations.R1.total_baggages": 4,
        "reservations.R1.nonfree_baggages": 3,
    }


def test_fewer_bags_are_not_refunded(desk):
    changed = desk.changes(BAGS, **sound(BAGS, total_baggages=2, nonfree_baggages=0))
    assert changed == {"reservations.R1.nonfree_baggages": 0}


@pytest.mark.parametrize(
    ("change", "prices", "charged"),
    [
        ({}, [80, 150], 300),
        ({"flights": legs("F2", date=NEXT_DAY)}, [155], 150),
        ({"flights": legs("F1"), "cabin": "business"}, [400], 640),
    ],
)
def test_a_kept_flight_keeps_its_price_unless_the_cabin_changes(desk, change, prices, charged):
    changed = desk.answer(REBOOK, **sound(REBOOK, **change))
    assert [leg["price"] for leg in changed["flights"]] == prices
    assert changed["payment_history"][1:] == [{"payment_id": "card", "amount": charged}]


def test_cheaper_flights_are_refunded_to_a_gift_card(desk):
    changed = desk.changes(REBOOK, **sound(REBOOK, flights=legs("F3"), payment_id="gift"))
    assert changed["users.ann.payment_methods.gift.amount"] == 120


def test_2024_charges_for_another_cabin_but_records_the_old_one(now, old):
    upgrade = sound(REBOOK, cabin="business")
    assert [each.answer(REBOOK, **upgrade)["cabin"] for each in (now, old)] == ["business", "economy"]


def test_passengers_are_replaced(desk):
    assert desk.answer(PEOPLE, **SOUND[PEOPLE])["passengers"] == [BOB, BOB]


def test_a_direct_search_offers_only_flights_on_sale(now, old):
    search = {"origin": "JFK", "destination": "ORD", "date": DAY}
    offer = {"flight_number": "F1", "origin": "JFK", "destination": "ORD", **on_sale(100)}
    offer |= {"scheduled_departure_time_est": "08:00:00", "scheduled_arrival_time_est": "10:00:00"}
    assert now.answer("search_direct_flight", **search) == [offer | {"date": None}]
    assert old.answer("search_direct_flight", **search) == [offer]
    assert now.answer("search_direct_flight", **search | {"date": NEXT_DAY}) == []


def test_a_null_airport_matches_any_except_in_2024(now, old):
    search = {"origin": None, "destination": "ORD", "date": DAY}
    assert [each["flight_number"] for each in now.answer("search_direct_flight", **search)] == ["F1", "F4"]
    assert old.answer("search_direct_flight", **search) == []


def connections(desk, origin, date=DAY):
    offers = desk.answer("search_onestop_flight", origin=origin, destination="SFO", date=date)
    assert all(first["date"] == date for first, _ in offers)
    return [(first["flight_number"], on["flight_number"], on["date"], on["prices"]["economy"]) for first, on in offers]


def test_a_connection_is_on_sale_and_leaves_no_earlier_than_the_first_leg_lands(desk):
    assert connections(desk, "JFK") == [("F1", "F2", DAY, 150)]
    assert connections(desk, "JFK", NEXT_DAY) == []


def test_after_an_overnight_leg_2024_quotes_the_first_days_price(now, old):
    assert connections(now, "BOS") == [("F4", "F2", NEXT_DAY, 155), ("F4", "F3", NEXT_DAY, 75)]
    assert connections(old, "BOS") == [("F4", "F2", NEXT_DAY, 150), ("F4", "F3", NEXT_DAY, 70)]


def test_only_2024_reads_the_date_when_no_first_leg_is_on_sale(now, old):
    assert connections(now, "BOS", "soon") == []
    assert "invalid literal" in old.refusal("search_onestop_flight", origin="BOS", destination="SFO", date="soon")


def test_airports(now, old):
    listed = (
        "SFO San Francisco, JFK New York, LAX Los Angeles, ORD Chicago, DFW Dallas, DEN Denver, SEA Seattle, "
        "ATL Atlanta, MIA Miami, BOS Boston, PHX Phoenix, IAH Houston, LAS Las Vegas, MCO Orlando, EWR Newark, "
        "CLT Charlotte, MSP Minneapolis, DTW Detroit, PHL Philadelphia, LGA LaGuardia"
    )
    assert ", ".join(f"{each['iata']} {each['city']}" for each in now.answer("list_all_airports")) == listed
    assert ", ".join(map(" ".join, old.answer("list_all_airports").items())) == listed


def test_2024_can_think_and_later_editions_can_ask_a_flights_status(now, old):
    assert now.answer("get_flight_status", flight_number="F5", date=DAY) == "delayed"
    assert now.refusal("get_flight_status", flight_number="x", date=DAY) == "Error: Flight x not found"
    assert now.refusal("get_flight_status", flight_number="F5", date="x") == "Error: Flight F5 not found on date x"
    assert old.refusal("get_flight_status", flight_number="F5", date=DAY) == "Unknown action get_flight_status"
    assert old.answer("think", thought="Hm.") == ""
    assert now.refusal("think", thought="Hm.") == "Error: Tool 'think' not found."


def test_the_tools_of_any_desk(desk):
    assert desk.answer("calculate", expression="(1 + 1) / 3") == "0.67"
    assert desk.answer("transfer_to_human_agents", summary="") == "Transfer successful"
