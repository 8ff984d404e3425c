"""Telecom's two sides as they are drawn: the user's phone, and the carrier's records of their line."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple, get_args

from domains.state import Record, State
from domains.telecom import accounts, radio
from domains.telecom.domain import Telecom
from domains.telecom.schema import DEVICE, SURROUNDINGS, Signal
from domains.toolkit import ToolError
from harness.replay.grading import Grade
from harness.report.timeline import Moment, TurnSpan, spans

#: A malformed call can leave anything in a setting, and a changed task can lack the line.
_UNREADABLE = (KeyError, TypeError, ToolError)
_MODES = {"4g_5g_preferred": "4G/5G", "4g_only": "4G only", "3g_only": "3G only", "2g_only": "2G only"}
_SIMS = {"active": "Active", "missing": "Not seated", "locked_pin": "PIN locked", "locked_puk": "PUK locked"}


class Reading(NamedTuple):
    label: str
    value: str
    #: Whether it stands in the way of service, data or picture messages.
    trouble: bool = False
    #: Set for a setting that is drawn as a switch.
    on: bool | None = None
    changed: bool = False


class Screen(NamedTuple):
    readings: list[Reading]
    bars: int = 0
    network: str = ""
    battery: int = 0
    airplane_mode: bool = False


class DualControl(NamedTuple):
    phone: list[TurnSpan[Screen]]
    carrier: list[TurnSpan[Screen]]


def dual_control(grade: Grade, moments: list[Moment]) -> DualControl | None:
    if not isinstance(grade.expectation.domain, Telecom):
        return None
    return DualControl(spans(_screens(_phone, moments)), spans(_screens(_carrier, moments)))


def _screens(read: Callable[[State], Screen], moments: list[Moment]) -> Iterator[tuple[Moment, Screen]]:
    last = None
    for moment in moments:
        screen = read(moment.state)
        if screen != last:
            marked = [each._replace(changed=bool(last and each not in last.readings)) for each in screen.readings]
            yield moment, screen._replace(readings=marked)
        last = screen


def _guarded(label: str, read: Callable[[], tuple[str, bool]]) -> Reading:
    try:
        return Reading(label, *read())
    except _UNREADABLE:
        return Reading(label, "Malformed", trouble=True)


def _switch(label: str, on: object, trouble: object = False, detail: str = "") -> Reading:
    return Reading(label, detail or ("On" if on else "Off"), bool(trouble), bool(on))


def _phone(db: State) -> Screen:
    device, around = db[DEVICE], db[SURROUNDINGS]
    signal, technology = device["network_signal_strength"], device["network_technology_connected"]
    sim, mode = radio.sim_status(device), str(device["network_mode_preference"])
    slow_vpn, diverts = radio.vpn_is_slow(device), radio.mms_goes_over_wifi(device)
    wifi = "Connected" if device["wifi_enabled"] and device["wifi_connected"] else ""
    readings = [
        Reading("Signal", signal.capitalize(), signal == "none"),
        _guarded("Internet", lambda: _internet(device, around)),
        _guarded("MMS", lambda: ("Works", False) if radio.mms_works(device, around) else ("Fails", True)),
        _switch("Airplane mode", device["airplane_mode"], device["airplane_mode"]),
        _switch("Mobile data", device["data_enabled"], not device["data_enabled"]),
        _switch("Roaming", device["roaming_enabled"], around["is_abroad"] and not device["roaming_enabled"]),
        _switch("Data saver", device["data_saver_mode"], device["data_saver_mode"]),
        _switch("VPN", device["vpn_connected"], slow_vpn, "Slow" if slow_vpn else ""),
        _switch("Wi-Fi", device["wifi_enabled"], detail=wifi),
        _switch("Wi-Fi calling", device["wifi_calling_enabled"], diverts, "MMS" if diverts else ""),
        Reading("Network mode", _MODES.get(mode, mode), mode in ("2g_only", "3g_only")),
        Reading("SIM", _SIMS.get(sim, sim), sim != "active"),
        _guarded("APN", lambda: _apn(device["active_apn_settings"])),
        _guarded("Permissions", lambda: _permissions(device["app_statuses"]["messaging"]["permissions"])),
        Reading("Location", "Abroad" if around["is_abroad"] else "At home"),
    ]
    if request := around["payment_request"]:
        readings.append(Reading("Asked to pay", f"${request['amount_due']:,.2f}"))
    network = "No service" if technology == "none" else technology
    return Screen(readings, get_args(Signal).index(signal), network, device["battery_level"], device["airplane_mode"])


def _internet(device: Record, around: Record) -> tuple[str, bool]:
    mbps, rating = radio.speed(device, around)
    return "None" if mbps is None else f"{mbps:g} Mbps", rating != "Excellent"


def _apn(settings: Record) -> tuple[str, bool]:
    fault = "Broken" if settings["apn_name"] == "broken" else "No MMSC" if settings["mmsc_url"] is None else ""
    return (fault or "Correct") + (", reset due" if settings["reset_at_reboot"] else ""), bool(fault)


def _permissions(granted: Record) -> tuple[str, bool]:
    lacking = [label for label in ("SMS", "storage") if not granted[label.lower()]]
    return (f"No {', '.join(lacking)}", True) if lacking else ("SMS, storage", False)


def _carrier(db: State) -> Screen:
    around, readings = db[SURROUNDINGS], []
    with suppress(*_UNREADABLE):
        line = accounts.line_by_phone(db, around["phone_number"])
        plan, roams = accounts.plan(db, line["plan_id"]), line["roaming_enabled"]
        usage = f"{line['data_used_gb']:g} of {plan['data_limit_gb']:g} GB"
        readings += [
            Reading(f"Line {line['line_id']}", line["status"], line["status"] != "Active"),
            Reading("Roaming", "Enabled" if roams else "Disabled", around["is_abroad"] and not roams),
            Reading("Data used", usage, around["mobile_data_usage_exceeded"]),
            Reading("Refuelled", f"{line['data_refueling_gb']:g} GB"),
            Reading("Contract ends", line["contract_end_date"] or "Never"),
        ]
        for bill in accounts.bills_of(db, accounts.customer_by_phone(db, line["phone_number"])):
            owed = bill["status"] in ("Overdue", "Awaiting Payment")
            readings.append(Reading(f"Bill {bill['bill_id']}", f"${bill['total_due']:,.2f} {bill['status']}", owed))
    return Screen(readings)
