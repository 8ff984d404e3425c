"""The airline's timetable: airports, searches and flight status."""

from collections.abc import Iterable
from typing import Any

from domains.desk import DeskTools
from domains.state import Record
from domains.toolkit import read

AIRPORTS = {
    "SFO": "San Francisco",
    "JFK": "New York",
    "LAX": "Los Angeles",
    "ORD": "Chicago",
    "DFW": "Dallas",
    "DEN": "Denver",
    "SEA": "Seattle",
    "ATL": "Atlanta",
    "MIA": "Miami",
    "BOS": "Boston",
    "PHX": "Phoenix",
    "IAH": "Houston",
    "LAS": "Las Vegas",
    "MCO": "Orlando",
    "EWR": "Newark",
    "CLT": "Charlotte",
    "MSP": "Minneapolis",
    "DTW": "Detroit",
    "PHL": "Philadelphia",
    "LGA": "LaGuardia",
}


def is_available(flight: Record, date: str) -> bool:
    return date in flight["dates"] and flight["dates"][date]["status"] == "available"


class FlightTools(DeskTools):
    @read
    def list_all_airports(self) -> Any:
        return [{"iata": code, "city": city} for code, city in AIRPORTS.items()]

    @read
    def search_direct_flight(self, origin: str, destination: str, date: str) -> list[Record]:
        flights = self._serving(self._serving(self._timetable(), "origin", origin), "destination", destination)
        return [self._offer(flight, date, dated=False) for flight in flights if is_available(flight, date)]

    @read
    def search_onestop_flight(self, origin: str, destination: str, date: str) -> list[list[Record]]:
        last_legs = self._serving(self._timetable(), "destination", destination)
        offers = []
        for first in self._first_legs(origin, date):
            arrival = first["scheduled_arrival_time_est"]
            for second in self._serving(last_legs, "origin", first["destination"]):
                onward = f"2024-05-{int(date[-2:]) + 1}" if "+1" in arrival else date
                in_time = second["scheduled_departure_time_est"] >= arrival
                if in_time and is_available(first, date) and is_available(second, onward):
                    offers.append([self._offer(first, date, dated=True), self._onward_offer(second, date, onward)])
        return offers

    @read
    def get_flight_status(self, flight_number: str, date: str) -> str:
        return str(self._departure(self._flight(flight_number), date)["status"])

    def _flight(self, flight_number: str) -> Record:
        return self.require("flights", flight_number, "Flight {} not found")

    def _departure(self, flight: Record, date: str) -> Record:
        if date not in flight["dates"]:
            raise self.refuse("Flight {} not found on date {}", flight["flight_number"], date)
        departure: Record = flight["dates"][date]
        return departure

    def _timetable(self) -> Iterable[Record]:
        return self.db.records("flights").values()

    def _serving(self, flights: Iterable[Record], end: str, airport: str | None) -> list[Record]:
        return [flight for flight in flights if airport is None or flight[end] == airport]

    def _first_legs(self, origin: str, date: str) -> list[Record]:
        return [flight for flight in self._serving(self._timetable(), "origin", origin) if is_available(flight, date)]

    def _onward_offer(self, flight: Record, date: str, onward: str) -> Record:
        return self._offer(flight, onward, dated=True)

    def _offer(self, flight: Record, date: str, *, dated: bool) -> Record:
        departure = flight["dates"][date]
        return {
            "flight_number": flight["flight_number"],
            "origin": flight["origin"],
            "destination": flight["destination"],
            "status": "available",
            "scheduled_departure_time_est": flight["scheduled_departure_time_est"],
            "scheduled_arrival_time_est": flight["scheduled_arrival_time_est"],
            "date": date if dated else None,
            "available_seats": departure["available_seats"],
            "prices": departure["prices"],
        }
