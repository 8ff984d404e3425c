"""The shape of telecom's records. It is applied where data comes in; from then on, records are plain JSON."""

from datetime import date, datetime
from typing import Any, Literal

import msgspec
from msgspec import Struct, field

from domains.state import Database, Record

Signal = Literal["none", "poor", "fair", "good", "excellent"]
Technology = Literal["none", "2G", "3G", "4G", "5G"]
Connection = Literal["connected", "searching", "no_service", "emergency_only"]
NetworkMode = Literal["4g_5g_preferred", "4g_only", "3g_only", "2g_only"]
ApnName = Literal["internet", "broken"]

#: The carrier's tables, and the field that identifies a record in each.
ID_FIELDS = {
    "plans": "plan_id",
    "customers": "customer_id",
    "lines": "line_id",
    "bills": "bill_id",
    "devices": "device_id",
}
DEVICE = ("phone", "device")
SURROUNDINGS = ("phone", "surroundings")
#: What the phone reaches when it connects to its VPN.
VPN_SERVER = ("phone", "vpn_server")


class Shape(Struct, forbid_unknown_fields=True):
    pass


class Plan(Shape):
    plan_id: str
    name: str
    data_limit_gb: float
    price_per_month: float
    data_refueling_price_per_gb: float


class Device(Shape, kw_only=True):
    device_id: str
    device_type: Literal["phone", "router", "tablet", "watch", "other"]
    model: str
    imei: str | None = None
    is_esim_capable: bool
    activated: bool = False
    activation_date: str | None = None
    last_esim_transfer_date: str | None = None

    def __post_init__(self) -> None:
        self.activation_date = self.activation_date and _moment(self.activation_date)
        self.last_esim_transfer_date = self.last_esim_transfer_date and _moment(self.last_esim_transfer_date)


class Line(Shape, kw_only=True):
    line_id: str
    phone_number: str
    status: Literal["Active", "Suspended", "Pending Activation", "Closed"] = "Pending Activation"
    plan_id: str
    device_id: str | None = None
    data_used_gb: float = 0.0
    data_refueling_gb: float = 0.0
    roaming_enabled: bool = False
    contract_end_date: date | None = None
    last_plan_change_date: date | None = None
    last_sim_replacement_date: date | None = None
    suspension_start_date: date | None = None


class Charge(Shape):
    description: str
    amount: float
    date: date
    item_type: str


class Bill(Shape):
    bill_id: str
    customer_id: str
    period_start: date
    period_end: date
    issue_date: date
    total_due: float
    due_date: date
    line_items: list[Charge] = []
    status: Literal["Draft", "Issued", "Awaiting Payment", "Paid", "Overdue", "Disputed"] = "Draft"


class Address(Shape):
    street: str
    city: str
    state: str
    zip_code: str


class PaymentMethod(Shape):
    method_type: Literal["Credit Card", "Debit Card", "PayPal"]
    account_number_last_4: str
    expiration_date: str


class Customer(Shape):
    customer_id: str
    full_name: str
    date_of_birth: str
    email: str
    phone_number: str
    address: Address
    account_status: Literal["Active", "Suspended", "Pending Verification", "Closed"] = "Pending Verification"
    payment_methods: list[PaymentMethod] = []
    line_ids: list[str] = []
    bill_ids: list[str] = []
    created_at: str = ""
    last_extension_date: date | None = None
    goodwill_credit_used_this_year: float = 0.0

    def __post_init__(self) -> None:
        self.created_at = _moment(self.created_at) if self.created_at else "2025-01-01"


class Carrier(Shape):
    plans: list[Plan] = []
    customers: list[Customer] = []
    lines: list[Line] = []
    bills: list[Bill] = []
    devices: list[Device] = []


class Apn(Shape):
    apn_name: ApnName = "internet"
    reset_at_reboot: bool = False
    mms_apn: str | None = "mms"
    mmsc_url: str | None = "http://mms.carrier.com/mms/wapenc"
    mms_proxy: str | None = None
    mms_port: int | None = None


class Vpn(Shape):
    server_address: str | None = None
    protocol: str | None = None
    server_performance: Literal["unknown", "poor", "fair", "good", "excellent"] = "unknown"


class Permissions(Shape):
    sms: bool = False
    storage: bool = False
    phone: bool = False
    network: bool = False


class App(Shape):
    app_name: str
    permissions: Permissions = field(default_factory=Permissions)


class Handset(Shape, kw_only=True):
    sim_card_status: Literal["active", "missing", "locked_pin", "locked_puk"]
    sim_card_missing: bool
    airplane_mode: bool
    network_signal_strength: Signal
    network_technology_connected: Technology
    network_connection_status: Connection
    battery_level: int
    data_enabled: bool
    roaming_enabled: bool
    network_mode_preference: NetworkMode
    active_apn_settings: Apn
    wifi_enabled: bool
    wifi_connected: bool
    wifi_ssid: str | None = None
    wifi_signal_strength: Signal
    wifi_calling_enabled: bool
    wifi_calling_mms_over_wifi: bool
    data_saver_mode: bool
    vpn_enabled_setting: bool
    vpn_connected: bool
    vpn_details: Vpn | None = None
    app_statuses: dict[str, App]


class PaymentRequest(Shape):
    bill_id: str
    amount_due: float
    paid: bool = False


class Surroundings(Shape):
    name: str | None = None
    phone_number: str | None = None
    is_abroad: bool = False
    roaming_allowed: bool = False
    signal_strength: dict[Technology, Signal] = field(
        default_factory=lambda: {"2G": "poor", "3G": "fair", "4G": "good", "5G": "excellent"}
    )
    mobile_data_usage_exceeded: bool = False
    line_active: bool = True
    payment_request: PaymentRequest | None = None


class Phone(Shape):
    device: Handset
    surroundings: Surroundings = field(default_factory=Surroundings)


def conform(data: Any, shape: type[Shape]) -> Record:
    """`data`, checked against a shape, with its defaults filled in and its fields in order."""
    record: Record = msgspec.to_builtins(msgspec.convert(data, shape, strict=False))
    return record


def carrier_tables(data: dict[str, Any]) -> Database:
    """The reference's lists of records as tables by id. Of two records with one id, it only ever finds the first."""
    lists = conform(data, Carrier)
    tables: Database = {table: {} for table in data}
    for table, records in tables.items():
        for record in lists[table]:
            records.setdefault(record[ID_FIELDS[table]], record)
    return tables


def _moment(text: str) -> str:
    """A time as tools print it, with a space where the data has a T."""
    return str(datetime.fromisoformat(text))
