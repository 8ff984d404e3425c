"""The desk's tools. They keep the records sound, and leave the policy to the agent: that is what the tasks test."""

from datetime import date, timedelta
from typing import Literal

from domains.state import Record
from domains.toolkit import ToolError, Toolkit, generic, read, write

TODAY = date(2025, 6, 10)
MAX_NIGHTS = 30
EXTRAS = ("breakfast", "late_checkout", "parking")


class FrontDesk(Toolkit):
    @read
    def find_guest(self, email: str) -> Record:
        """Find a guest's profile, with their tier and the ids of their bookings.

        Args:
            email: The guest's email address.
        """
        for guest in self.db.records("guests").values():
            if guest["email"] == email.strip().lower():
                return guest
        raise ToolError(f"No guest has the email address {email}")

    @read
    def get_booking(self, booking_id: str) -> Record:
        """Get a booking, with its dates, rate, extras and charges.

        Args:
            booking_id: The booking's id, such as 'B201'.
        """
        return self._get("bookings", booking_id)

    @read
    def search_rooms(self, check_in: str, check_out: str) -> list[Record]:
        """List the room types with their capacity, nightly price, and the number of rooms free for a whole stay.

        Args:
            check_in: The day of arrival, as YYYY-MM-DD.
            check_out: The day of departure, as YYYY-MM-DD.
        """
        nights = _nights(check_in, check_out)
        return [room | {"free": self._free(room, nights)} for room in self.db.records("room_types").values()]

    @write
    def book_room(
        self,
        guest_id: str,
        room_type: str,
        check_in: str,
        check_out: str,
        people: int,
        rate: Literal["flexible", "saver"],
    ) -> Record:
        """Book one room.

        Args:
            guest_id: The guest's id, such as 'G101'.
            room_type: The type of room, such as 'double'.
            check_in: The day of arrival, as YYYY-MM-DD.
            check_out: The day of departure, as YYYY-MM-DD.
            people: How many people will stay in the room.
            rate: The rate plan.
        """
        self._get("guests", guest_id)
        if rate not in ("flexible", "saver"):
            raise ToolError("The rate must be flexible or saver")
        if _day(check_in) < TODAY:
            raise ToolError("The day of arrival has passed")
        booking_id = f"B{201 + len(self.db.records('bookings'))}"
        booking = {"booking_id": booking_id, "guest_id": guest_id, "status": "confirmed", "rate": rate}
        booking |= self._stay(booking_id, room_type, check_in, check_out, people, rate)
        self.db.edit("guests", guest_id)["booking_ids"].append(booking_id)
        return self.db.put("bookings", booking_id, booking | {"extras": [], "charges": {}})

    @write
    def change_booking(self, booking_id: str, room_type: str, check_in: str, check_out: str, people: int) -> Record:
        """Change a booking's room type, dates or party, and price it anew. Pass the present value of what stays.

        Args:
            booking_id: The booking's id, such as 'B201'.
            room_type: The type of room, such as 'double'.
            check_in: The day of arrival, as YYYY-MM-DD.
            check_out: The day of departure, as YYYY-MM-DD.
            people: How many people will stay in the room.
        """
        stay = self._stay(booking_id, room_type, check_in, check_out, people, self._live(booking_id)["rate"])
        booking = self.db.edit("bookings", booking_id)
        booking.update(stay)
        return booking

    @write
    def cancel_booking(self, booking_id: str, fee: int) -> Record:
        """Cancel a booking.

        Args:
            booking_id: The booking's id, such as 'B201'.
            fee: The cancellation fee in whole dollars, or 0.
        """
        if self._live(booking_id)["status"] != "confirmed":
            raise ToolError("The guest has already checked in")
        fee = _whole(fee, "fee", least=0)
        booking = self.db.edit("bookings", booking_id)
        booking.update(status="cancelled", cancellation_fee=fee)
        return booking

    @write
    def add_extra(self, booking_id: str, extra: Literal["breakfast", "late_checkout", "parking"]) -> Record:
        """Add an extra to a booking, for the whole stay.

        Args:
            booking_id: The booking's id, such as 'B201'.
            extra: The extra to add.
        """
        if extra not in EXTRAS:
            raise ToolError(f"The extra must be one of: {', '.join(EXTRAS)}")
        if extra in self._live(booking_id)["extras"]:
            raise ToolError(f"The booking already has {extra}")
        booking = self.db.edit("bookings", booking_id)
        # Sorted, so that the order of two calls cannot change the grade.
        booking["extras"] = sorted([*booking["extras"], extra])
        return booking

    @write
    def waive_charge(self, booking_id: str, charge_id: str) -> Record:
        """Take a charge off a guest's bill.

        Args:
            booking_id: The booking's id, such as 'B201'.
            charge_id: The charge's id, such as 'C1'.
        """
        charge = self._live(booking_id)["charges"].get(charge_id)
        if charge is None or charge["waived"]:
            raise ToolError(f"The booking has no open charge {charge_id}")
        booking = self.db.edit("bookings", booking_id)
        booking["charges"][charge_id]["waived"] = True
        return booking

    @generic
    def transfer_to_human_agents(self, summary: str) -> str:
        """Hand the guest over to the duty manager.

        Args:
            summary: What the guest needs.
        """
        return "Transfer successful"

    def _get(self, table: str, key: str) -> Record:
        if (record := self.db.get(table, key)) is None:
            raise ToolError(f"There is no {key} among the {table.replace('_', ' ')}")
        return record

    def _live(self, booking_id: str) -> Record:
        booking = self._get("bookings", booking_id)
        if booking["status"] == "cancelled":
            raise ToolError("The booking is cancelled")
        return booking

    def _stay(self, booking_id: str, room_type: str, check_in: str, check_out: str, people: int, rate: str) -> Record:
        room, nights = self._get("room_types", room_type), _nights(check_in, check_out)
        people = _whole(people, "number of people", least=1)
        if people > room["sleeps"]:
            raise ToolError(f"A {room_type} room sleeps {room['sleeps']}")
        if self._free(room, nights, besides=booking_id) < 1:
            raise ToolError(f"No {room_type} room is free on those dates")
        return {
            "room_type": room_type,
            "check_in": nights[0],
            "check_out": _day(check_out).isoformat(),
            "people": people,
            "nightly_price": room["prices"][rate],
            "room_total": room["prices"][rate] * len(nights),
        }

    def _free(self, room: Record, nights: list[str], besides: str = "") -> int:
        stays = [
            (booking["check_in"], booking["check_out"])
            for booking_id, booking in self.db.records("bookings").items()
            if booking["room_type"] == room["room_type"] and booking["status"] != "cancelled" and booking_id != besides
        ]
        return int(room["rooms"]) - max(sum(start <= night < end for start, end in stays) for night in nights)


def _day(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise ToolError(f"{text} is not a date in the form YYYY-MM-DD") from None


def _nights(check_in: str, check_out: str) -> list[str]:
    start, end = _day(check_in), _day(check_out)
    if end < TODAY or not 1 <= (end - start).days <= MAX_NIGHTS:
        raise ToolError(f"A stay is 1 to {MAX_NIGHTS} nights, and cannot be in the past")
    return [(start + timedelta(days=night)).isoformat() for night in range((end - start).days)]


def _whole(value: float, name: str, least: int) -> int:
    """Grading tells 2 from 2.0, and a model may send either."""
    if value != int(value) or value < least:
        raise ToolError(f"The {name} must be a whole number, at least {least}")
    return int(value)
