"""The airline's reservations. Checks come in the reference's order, since the first that fails is the output."""

from typing import Any

from domains.airline.flights import FlightTools
from domains.coerce import as_choice, as_float, as_int, as_record, as_str
from domains.state import Record, clone
from domains.toolkit import read, write

NOW = "2024-05-15T15:00:00"
NEW_RESERVATION_IDS = ("HATHAT", "HATHAU", "HATHAV")
NEW_CERTIFICATE_IDS = ("certificate_3221322", "certificate_3221323", "certificate_3221324")
BAG_PRICE = 50
INSURANCE_PRICE = 30
#: Each cancellation doubles a reservation's payments, so repeating it would exhaust memory.
MAX_PAYMENTS = 1024

LEG: dict[str, type] = {"flight_number": str, "date": str}
PASSENGER: dict[str, type] = {"first_name": str, "last_name": str, "dob": str}
PAYMENT: dict[str, type] = {"payment_id": str, "amount": int}


class AirlineTools(FlightTools):
    @read
    def get_user_details(self, user_id: str) -> Record:
        return self._user(user_id)

    @read
    def get_reservation_details(self, reservation_id: str) -> Record:
        return self._reservation(reservation_id)

    @write
    def book_reservation(
        self,
        user_id: str,
        origin: str,
        destination: str,
        flight_type: str,
        cabin: str,
        flights: list[Record],
        passengers: list[Record],
        payment_methods: list[Record],
        total_baggages: int,
        nonfree_baggages: int,
        insurance: str,
    ) -> Record:
        flights = self._parse(flights, LEG)
        passengers = self._parse(passengers, PASSENGER)
        payments = self._parse(payment_methods, PAYMENT)
        user = self._user(user_id)
        reservation = self._validate(
            {
                "reservation_id": self._new_reservation_id(),
                "user_id": user_id,
                "origin": origin,
                "destination": destination,
                "flight_type": flight_type,
                "cabin": cabin,
                "flights": [],
                "passengers": passengers,
                "payment_history": payments,
                "created_at": NOW,
                "total_baggages": total_baggages,
                "nonfree_baggages": nonfree_baggages,
                "insurance": insurance,
            }
        )
        reservation["flights"] = [self._priced(leg, cabin, passengers) for leg in self._legs(flights)] or flights
        price = sum(leg["price"] * len(passengers) for leg in reservation["flights"])
        if insurance == "yes":
            price += INSURANCE_PRICE * len(passengers)
        price += BAG_PRICE * nonfree_baggages
        self._check_payments(user, payments, price)

        user = self.db.edit("users", user_id)
        for payment in payments:
            method = user["payment_methods"][payment["payment_id"]]
            if method["source"] == "gift_card":
                method["amount"] -= payment["amount"]
            elif method["source"] == "certificate":
                del user["payment_methods"][payment["payment_id"]]
        self._take_seats(reservation)
        user["reservations"].append(reservation["reservation_id"])
        return self.db.put("reservations", reservation["reservation_id"], reservation)

    @write
    def cancel_reservation(self, reservation_id: str) -> Record:
        payments = self._reservation(reservation_id)["payment_history"]
        if len(payments) * 2 > MAX_PAYMENTS:
            raise ValueError(f"a reservation holds at most {MAX_PAYMENTS} payments")
        reservation = self.db.edit("reservations", reservation_id)
        reservation["payment_history"] += [
            {"payment_id": payment["payment_id"], "amount": -payment["amount"]} for payment in payments
        ]
        reservation["status"] = "cancelled"
        return reservation

    @write
    def send_certificate(self, user_id: str, amount: int) -> str:
        taken = self._user(user_id)["payment_methods"]
        for payment_id in NEW_CERTIFICATE_IDS:
            if payment_id not in taken:
                certificate = self._certificate(payment_id, amount)
                self.db.edit("users", user_id)["payment_methods"][payment_id] = certificate
                return f"Certificate {payment_id} added to user {user_id} with amount {amount}."
        raise self.refuse("Too many certificates")

    @write
    def update_reservation_baggages(
        self, reservation_id: str, total_baggages: int, nonfree_baggages: int, payment_id: str
    ) -> Record:
        reservation = self._reservation(reservation_id)
        price = BAG_PRICE * max(0, nonfree_baggages - reservation["nonfree_baggages"])
        reservation = self._charge(reservation, payment_id, price)
        reservation.update(total_baggages=clone(total_baggages), nonfree_baggages=nonfree_baggages)
        return reservation

    @write
    def update_reservation_flights(
        self, reservation_id: str, cabin: str, flights: list[Record], payment_id: str
    ) -> Record:
        flights = self._parse(flights, LEG)
        reservation = self._reservation(reservation_id)
        passengers, held = reservation["passengers"], reservation["flights"]
        legs = []
        for leg in self._legs(flights):
            kept = [old for old in held if old["flight_number"] == leg["flight_number"] and old["date"] == leg["date"]]
            if kept and cabin == reservation["cabin"]:
                legs.append(self._leg(leg, kept[0], kept[0]["price"]))
            else:
                legs.append(self._priced(leg, cabin, passengers))
        price = (sum(leg["price"] for leg in legs) - sum(leg["price"] for leg in held)) * len(passengers)
        reservation = self._charge(reservation, payment_id, price)
        reservation["flights"] = legs or clone(flights)
        self._change_cabin(reservation, cabin)
        return reservation

    @write
    def update_reservation_passengers(self, reservation_id: str, passengers: list[Record]) -> Record:
        passengers = self._parse(passengers, PASSENGER)
        held = self._reservation(reservation_id)["passengers"]
        if len(passengers) != len(held):
            raise self.refuse("Number of passengers does not match")
        reservation = self.db.edit("reservations", reservation_id)
        reservation["passengers"] = clone(passengers)
        return reservation

    def _user(self, user_id: str) -> Record:
        return self.require("users", user_id, "User {} not found")

    def _reservation(self, reservation_id: str) -> Record:
        return self.require("reservations", reservation_id, "Reservation {} not found")

    def _priced(self, leg: Record, cabin: str, passengers: list[Record]) -> Record:
        flight = self._flight(leg["flight_number"])
        departure = self._departure(flight, leg["date"])
        if departure["status"] != "available":
            raise self.refuse("Flight {} not available on date {}", leg["flight_number"], leg["date"])
        if departure["available_seats"][cabin] < len(passengers):
            raise self.refuse("Not enough seats on flight {}", leg["flight_number"])
        return self._leg(leg, flight, departure["prices"][cabin])

    def _check_payments(self, user: Record, payments: list[Record], price: float) -> None:
        for payment in payments:
            payment_id, amount = payment["payment_id"], payment["amount"]
            if payment_id not in user["payment_methods"]:
                raise self.refuse("Payment method {} not found", payment_id)
            method = user["payment_methods"][payment_id]
            if method["source"] in ("gift_card", "certificate") and method["amount"] < amount:
                raise self.refuse("Not enough balance in payment method {}", payment_id)
        paid = sum(payment["amount"] for payment in payments)
        if paid != price:
            raise self.refuse("Payment amount does not add up, total price is {}, but paid {}", price, paid)

    def _charge(self, reservation: Record, payment_id: str, price: float) -> Record:
        """Pay for a change, and return the reservation open for writing."""
        methods = self._user(reservation["user_id"])["payment_methods"]
        if payment_id not in methods:
            raise self.refuse("Payment method not found")
        method = methods[payment_id]
        if method["source"] == "certificate":
            raise self.refuse("Certificate cannot be used to update reservation")
        if method["source"] == "gift_card":
            if method["amount"] < price:
                raise self.refuse("Gift card balance is not enough")
            self.db.edit("users", reservation["user_id"])["payment_methods"][payment_id]["amount"] -= price
        reservation = self.db.edit("reservations", reservation["reservation_id"])
        if price != 0:
            reservation["payment_history"] += self._parse([{"payment_id": payment_id, "amount": price}], PAYMENT)
        return reservation

    # The 2024 edition does each of the following differently.

    def _parse(self, values: Any, fields: dict[str, type]) -> Any:
        """Validates a list of objects. Anything else passes as it is, to fail later or be stored."""
        return [as_record(value, fields) for value in values] if _all_objects(values) else values

    def _legs(self, flights: Any) -> Any:
        if not _all_objects(flights):
            raise TypeError("flights must be a list of objects")
        return flights

    def _validate(self, reservation: Record) -> Record:
        for field in ("passengers", "payment_history"):
            if not _all_objects(reservation[field]):
                raise TypeError(f"{field} must be a list of objects")
        for field in ("origin", "destination"):
            as_str(reservation[field], field)
        as_choice(reservation["flight_type"], "flight_type", ("round_trip", "one_way"))
        as_choice(reservation["cabin"], "cabin", ("business", "economy", "basic_economy"))
        as_choice(reservation["insurance"], "insurance", ("yes", "no"))
        bags = {field: as_int(reservation[field], field) for field in ("total_baggages", "nonfree_baggages")}
        return reservation | bags | {"status": None}

    def _new_reservation_id(self) -> str:
        for candidate in NEW_RESERVATION_IDS:
            if self.db.get("reservations", candidate) is None:
                return candidate
        return self._id_when_full()

    def _id_when_full(self) -> str:
        raise self.refuse("Too many reservations")

    def _take_seats(self, reservation: Record) -> None:
        for leg in reservation["flights"]:
            seats = self.db.edit("flights", leg["flight_number"])["dates"][leg["date"]]["available_seats"]
            seats[reservation["cabin"]] -= len(reservation["passengers"])

    def _change_cabin(self, reservation: Record, cabin: str) -> None:
        reservation["cabin"] = clone(cabin)

    def _certificate(self, payment_id: str, amount: Any) -> Record:
        return {"source": "certificate", "id": payment_id, "amount": as_float(amount, "amount")}

    def _leg(self, leg: Record, route: Record, price: int) -> Record:
        fields = {"flight_number": leg["flight_number"], "origin": route["origin"], "destination": route["destination"]}
        return {**fields, **clone(leg), **fields, "price": price}


def _all_objects(values: Any) -> bool:
    return all(isinstance(value, dict) for value in values)
