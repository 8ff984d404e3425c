"""The airline: booking, changing and cancelling reservations."""

from domains.airline.policy_rules import AIRLINE_RULES, AIRLINE_RULES_2024
from domains.airline.tools import AirlineTools
from domains.airline.tools2024 import AirlineTools2024
from domains.edition2024 import Domain2024
from domains.official import OfficialDomain
from domains.state import Database


class Airline(OfficialDomain):
    name = folder = "airline"
    agent_tools = AirlineTools
    policy_rules = AIRLINE_RULES

    def load_database(self) -> Database:
        database = super().load_database()
        # Models read these records, so their fields come in the reference's order.
        for reservation in database["reservations"].values():
            reservation["flights"] = [{"flight_number": leg["flight_number"], **leg} for leg in reservation["flights"]]
            reservation["status"] = None
        return database


class Airline2024(Domain2024):
    name = folder = "airline"
    agent_tools = AirlineTools2024
    policy_rules = AIRLINE_RULES_2024
    task_count = 50

    def load_database(self) -> Database:
        database = super().load_database()
        database["flights"]["HAT018"]["dates"]["2024-05-11"] = {
            "status": "landed",
            "actual_departure_time_est": "2024-05-11T16:00:00",
            "actual_arrival_time_est": "2024-05-11T18:35:00",
        }
        database["reservations"]["Z7GOZK"].update(destination="EWR", flight_type="one_way")
        return database


EDITIONS = [Airline2024("2024"), Airline("2025"), Airline("2026")]
