"""The 2024 airline validates no argument, takes no seats, and leaves the cabin as it was when flights change."""

from collections.abc import Iterable
from typing import Any

from domains.airline.flights import AIRPORTS
from domains.airline.tools import NEW_RESERVATION_IDS, AirlineTools
from domains.edition2024 import Tools2024
from domains.state import Record, clone
from domains.toolkit import read


class AirlineTools2024(Tools2024, AirlineTools, without=("get_flight_status",)):
    reworded = {"User {} not found": "user not found", "Reservation {} not found": "reservation not found"}

    @read
    def get_reservation_details(self, reservation_id: str) -> Record:
        return self.require("reservations", reservation_id, "User {} not found")

    @read
    def list_all_airports(self) -> Any:
        return AIRPORTS

    def _serving(self, flights: Iterable[Record], end: str, airport: str | None) -> list[Record]:
        return [] if airport is None else super()._serving(flights, end, airport)

    def _first_legs(self, origin: str, date: str) -> list[Record]:
        return self._serving(self._timetable(), "origin", origin)

    def _offer(self, flight: Record, date: str, *, dated: bool) -> Record:
        offer = {"flight_number": flight["flight_number"], **flight, **flight["dates"][date]}
        del offer["dates"]
        return offer | {"date": date} if dated else offer

    def _onward_offer(self, flight: Record, date: str, onward: str) -> Record:
        # After an overnight first leg, the reference still quotes the first day's seats and prices.
        return self._offer(flight, date, dated=False) | {"date": onward}

    def _parse(self, values: Any, fields: dict[str, type]) -> Any:
        return values

    def _legs(self, flights: Any) -> Any:
        return flights

    def _validate(self, reservation: Record) -> Record:
        return reservation

    def _id_when_full(self) -> str:
        return NEW_RESERVATION_IDS[-1]

    def _take_seats(self, reservation: Record) -> None:
        pass

    def _change_cabin(self, reservation: Record, cabin: str) -> None:
        pass

    def _certificate(self, payment_id: str, amount: Any) -> Record:
        return {"source": "certificate", "amount": clone(amount), "id": payment_id}

    def _leg(self, leg: Record, route: Record, price: int) -> Record:
        """It keeps any extra keys that the agent gave it."""
        return {**clone(leg), "price": price, "origin": route["origin"], "destination": route["destination"]}
