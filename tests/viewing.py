"""Scripted runs with something to see, for the tests of the trial pages."""

from domains import registry
from tests import scripted

HOSTILE = "<script>alert(1)</script> <img src=x onerror=alert(2)> ![a](https://img.example/a.png) [b](javascript:x)"
PHONE_TASK = "[mobile_data_issue]airplane_mode_on|user_abroad_roaming_enabled_off[PERSONA:None]"
#: The task's one expected action books a flight with no bags.
BOOKING_TASK = "20"


def booking_run(**names):
    """Trial 0 passes. Trial 1 meets an error at turn 4, and adds a bag at turn 6. Trial 2 books nothing."""
    domain = registry.get("airline", "2025")
    task = domain.tasks[BOOKING_TASK]
    [(side, name, booking)] = scripted.actions_of(task)
    look = (side, "get_user_details", {"user_id": booking["user_id"]})
    stray = (side, "get_reservation_details", {"reservation_id": "NOSUCH"})
    bag = (side, name, booking | {"total_baggages": booking["total_baggages"] + 1})
    trials = [
        scripted.simulation(domain, task, [look, (side, name, booking)]),
        scripted.simulation(
            domain, task, [look, stray, bag], trial=1, reward=0.0, says="**Booked**, with a Zürich tag."
        ),
        scripted.simulation(domain, task, [look], trial=2, reward=0.0, says=HOSTILE),
    ]
    trials[1]["messages"][6] |= {
        "content": "Booking it now.",
        "cost": 0.0123,
        "usage": {"prompt_tokens": 4321, "completion_tokens": 87},
        "raw_data": {"message": {"reasoning_content": "One bag seems wise."}},
    }
    return scripted.results(domain, trials, **names)


def phone_run():
    """Trial 0 passes, with a stray change. Trial 1 fixes airplane mode at turn 2, and breaks it again at turn 8."""
    domain = registry.get("telecom", "2025")
    task = domain.tasks[PHONE_TASK]
    airplane, roaming = ("user", "toggle_airplane_mode", {}), ("user", "toggle_roaming", {})
    refuel = ("assistant", "refuel_data", {"customer_id": "C1001", "line_id": "L1002", "gb_amount": 1.0})
    trials = [
        scripted.simulation(domain, task, [airplane, roaming, refuel]),
        scripted.simulation(domain, task, [airplane, refuel, roaming, airplane], trial=1, reward=0.0),
    ]
    return scripted.results(domain, trials)
