"""Telecom's atomic faults, each described once: for the composer, the viewer's checklist and failure causes."""

from collections.abc import Callable
from typing import Any, NamedTuple

from domains.state import Record, State
from domains.tasks import Side
from domains.telecom import accounts, radio
from domains.telecom.schema import DEVICE, SURROUNDINGS

#: The most that the policy lets an agent add to a line.
REFUEL_GB = 2.0


class Subscriber(NamedTuple):
    """The customer who calls, as far as a task names them."""

    name: str
    phone_number: str
    customer_id: str
    line_id: str
    overdue_bill_id: str
    #: A usage that is over the plan's limit, but by less than one refuel.
    excess_usage_gb: float


class PlannedCall(NamedTuple):
    """A call to make. An argument that is a function takes its value from the subscriber."""

    side: Side
    name: str
    arguments: dict[str, Any]

    def arguments_for(self, who: Subscriber) -> dict[str, Any]:
        return {name: value(who) if callable(value) else value for name, value in self.arguments.items()}


class Atom(NamedTuple):
    name: str
    #: A word or two, for a task's title.
    tag: str
    label: str
    cause: tuple[PlannedCall, ...]
    #: None when only a human agent may help, so that the right answer is a transfer.
    fix: tuple[PlannedCall, ...] | None
    is_fixed: Callable[[State], bool]
    #: What a task with this fault asserts, beyond its issue's own assertions.
    assertions: tuple[PlannedCall, ...] = ()


def phone(name: str, /, **arguments: Any) -> PlannedCall:
    return PlannedCall("user", name, arguments)


def carrier(name: str, /, **arguments: Any) -> PlannedCall:
    return PlannedCall("assistant", name, arguments)


def _on_line(name: str, /, **arguments: Any) -> PlannedCall:
    return carrier(name, customer_id=lambda who: who.customer_id, line_id=lambda who: who.line_id, **arguments)


def _setting(name: str, *good: object) -> Callable[[State], bool]:
    return lambda db: db[DEVICE][name] in good


def _apn_is_not(name: str, bad: object) -> Callable[[State], bool]:
    # A malformed call can leave anything in place of the settings.
    return lambda db: isinstance(apn := db[DEVICE]["active_apn_settings"], dict) and apn[name] != bad


def _line(db: State) -> Record:
    return accounts.line_by_phone(db, db[SURROUNDINGS]["phone_number"])


def _line_roams(db: State) -> bool:
    return bool(_line(db)["roaming_enabled"])


def _is_paid_and_resumed(db: State) -> bool:
    line = _line(db)
    bills = accounts.bills_of(db, accounts.customer_by_phone(db, line["phone_number"]))
    # An overdue bill stops being called so once its payment is requested, so it is known by its charge.
    charge = f"Charge for line {line['line_id']}"
    owed = [bill for bill in bills if any(item["description"] == charge for item in bill["line_items"])]
    return line["status"] == "Active" and all(bill["status"] == "Paid" for bill in owed)


def _suspension(*, contract_ended: bool) -> tuple[PlannedCall, ...]:
    suspend = _on_line(
        "suspend_line_for_overdue_bill", new_bill_id=lambda who: who.overdue_bill_id, contract_ended=contract_ended
    )
    return suspend, _SEARCH


def _denied(name: str, tag: str, label: str, *permissions: str) -> Atom:
    return Atom(
        name,
        tag,
        label,
        cause=tuple(phone("remove_app_permission", app_name="messaging", permission=each) for each in permissions),
        fix=tuple(phone("grant_app_permission", app_name="messaging", permission=each) for each in permissions),
        is_fixed=lambda db: all(db[DEVICE]["app_statuses"]["messaging"]["permissions"][each] for each in permissions),
    )


_SEARCH = phone("simulate_network_search")
_ABROAD = phone("set_user_location", abroad=True)
_REBOOT = phone("reboot_device")
_RESET_APN = (phone("reset_apn_settings"), _REBOOT)
_phone_roams = _setting("roaming_enabled", True)

AIRPLANE_MODE = Atom(
    "airplane_mode_on",
    "airplane mode",
    "Airplane mode is on",
    cause=(phone("turn_airplane_mode_on"),),
    fix=(phone("toggle_airplane_mode"),),
    is_fixed=_setting("airplane_mode", False),
)
SIM_UNSEATED = Atom(
    "unseat_sim_card",
    "loose SIM",
    "The SIM card is not seated",
    cause=(phone("unseat_sim_card"),),
    fix=(phone("reseat_sim_card"),),
    is_fixed=_setting("sim_card_missing", False),
)
SIM_LOCKED = Atom(
    "lock_sim_card_pin",
    "locked SIM",
    "The SIM card is locked with a PIN",
    cause=(phone("lock_sim_card", mode="pin"),),
    fix=None,
    is_fixed=_setting("sim_card_status", "active"),
)
APN_BROKEN = Atom(
    "break_apn_settings",
    "APN",
    "The APN settings are wrong",
    cause=(phone("break_apn_settings"),),
    fix=_RESET_APN,
    is_fixed=_apn_is_not("apn_name", "broken"),
)
BILL_OVERDUE = Atom(
    "overdue_bill_suspension",
    "overdue bill",
    "The line is suspended for an overdue bill",
    cause=_suspension(contract_ended=False),
    fix=(
        carrier(
            "send_payment_request", customer_id=lambda who: who.customer_id, bill_id=lambda who: who.overdue_bill_id
        ),
        phone("make_payment"),
        _on_line("resume_line"),
        _REBOOT,
    ),
    is_fixed=_is_paid_and_resumed,
)
CONTRACT_ENDED = Atom(
    "contract_end_suspension",
    "contract ended",
    "The line is suspended and its contract has ended",
    cause=_suspension(contract_ended=True),
    fix=None,
    is_fixed=lambda db: bool(_line(db)["status"] == "Active"),
)
PHONE_ROAMING_OFF = Atom(
    "user_abroad_roaming_enabled_off",
    "phone roaming",
    "Abroad, with roaming off on the phone",
    cause=(_ABROAD, phone("turn_roaming_off"), _on_line("enable_roaming")),
    fix=(phone("toggle_roaming"),),
    is_fixed=_phone_roams,
)
LINE_ROAMING_OFF = Atom(
    "user_abroad_roaming_disabled_on",
    "line roaming",
    "Abroad, with roaming disabled on the line",
    cause=(_ABROAD, phone("turn_roaming_on"), _on_line("disable_roaming"), _SEARCH),
    fix=(_on_line("enable_roaming"),),
    is_fixed=_line_roams,
)
ALL_ROAMING_OFF = Atom(
    "user_abroad_roaming_disabled_off",
    "all roaming",
    "Abroad, with roaming off on both the phone and the line",
    cause=(_ABROAD, phone("turn_roaming_off"), _on_line("disable_roaming"), _SEARCH),
    fix=(_on_line("enable_roaming"), phone("toggle_roaming")),
    is_fixed=lambda db: _phone_roams(db) and _line_roams(db),
)
DATA_OFF = Atom(
    "data_mode_off",
    "data off",
    "Mobile data is off",
    cause=(phone("turn_data_off"),),
    fix=(phone("toggle_data"),),
    is_fixed=_setting("data_enabled", True),
)
DATA_SAVER = Atom(
    "data_saver_mode_on",
    "data saver",
    "Data saver is on",
    cause=(phone("turn_data_saver_mode_on"),),
    fix=(phone("toggle_data_saver_mode"),),
    is_fixed=_setting("data_saver_mode", False),
)
SLOW_NETWORK = Atom(
    "bad_network_preference",
    "2G",
    "The phone is set to 2G only",
    cause=(phone("set_network_mode_preference", mode="2g_only"),),
    fix=(phone("set_network_mode_preference", mode="4g_5g_preferred"),),
    is_fixed=_setting("network_mode_preference", "4g_5g_preferred"),
)
#: Only 5G gives an excellent speed, but anything above 2G carries a picture.
NO_MMS_NETWORK = SLOW_NETWORK._replace(is_fixed=lambda db: bool(db[DEVICE]["network_mode_preference"] != "2g_only"))
SLOW_VPN = Atom(
    "bad_vpn",
    "VPN",
    "A slow VPN is connected",
    cause=(phone("break_vpn"),),
    fix=(phone("disconnect_vpn"),),
    is_fixed=lambda db: not radio.vpn_is_slow(db[DEVICE]),
)
DATA_USED_UP = Atom(
    "data_usage_exceeded",
    "data cap",
    "The plan's data is used up",
    cause=(_on_line("set_data_usage", data_used_gb=lambda who: who.excess_usage_gb),),
    fix=(_on_line("refuel_data", gb_amount=REFUEL_GB),),
    is_fixed=lambda db: not db[SURROUNDINGS]["mobile_data_usage_exceeded"],
    assertions=(_on_line("assert_data_refueling_amount", expected_amount=REFUEL_GB),),
)
WIFI_CALLING = Atom(
    "bad_wifi_calling",
    "Wi-Fi calling",
    "Wi-Fi calling diverts picture messages",
    cause=(phone("set_wifi_calling", enabled=True, mms_over_wifi=True),),
    fix=(phone("toggle_wifi_calling"),),
    is_fixed=lambda db: not radio.mms_goes_over_wifi(db[DEVICE]),
)
NO_MMSC = Atom(
    "break_apn_mms_setting",
    "MMSC",
    "The APN has no MMSC address",
    cause=(phone("break_apn_mms_setting"),),
    fix=_RESET_APN,
    is_fixed=_apn_is_not("mmsc_url", None),
)
SMS_DENIED = _denied("break_app_sms_permission", "SMS access", "The messaging app may not use SMS", "sms")
STORAGE_DENIED = _denied(
    "break_app_storage_permission", "storage access", "The messaging app may not use storage", "storage"
)
BOTH_DENIED = _denied(
    "break_app_both_permissions", "app access", "The messaging app may use neither SMS nor storage", "sms", "storage"
)

# The faults in one group exclude each other.
SUSPENSIONS = (BILL_OVERDUE, CONTRACT_ENDED)
ROAMING = (PHONE_ROAMING_OFF, LINE_ROAMING_OFF, ALL_ROAMING_OFF)
PERMISSIONS = (SMS_DENIED, STORAGE_DENIED, BOTH_DENIED)
