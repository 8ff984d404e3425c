"""What a task, but never a model, may call: the actions that break things, and the assertions that grade."""

from typing import get_args

from domains.coerce import as_choice, as_str
from domains.telecom import accounts, billing, radio
from domains.telecom.carrier import CarrierTools
from domains.telecom.phone import PhoneTools
from domains.telecom.schema import DEVICE, SURROUNDINGS, VPN_SERVER, Connection
from domains.toolkit import assertion, setup


class CarrierKit(CarrierTools):
    @setup
    def set_data_usage(self, customer_id: str, line_id: str, data_used_gb: float) -> None:
        accounts.owned_line(self.db, customer_id, line_id)
        self.db.edit("lines", line_id)["data_used_gb"] = data_used_gb

    @setup
    def suspend_line_for_overdue_bill(
        self, customer_id: str, line_id: str, new_bill_id: str, contract_ended: bool
    ) -> None:
        line = accounts.line(self.db, line_id)
        price = accounts.plan(self.db, line["plan_id"])["price_per_month"]
        bills = accounts.bills_of(self.db, accounts.customer(self.db, customer_id))
        if line["status"] != "Active" or price <= 0:
            raise ValueError(f"{line_id} is not an active line on a paid plan")
        if any(bill["status"] == "Overdue" for bill in bills):
            raise ValueError(f"{customer_id} has an overdue bill already")
        if as_str(new_bill_id, "new_bill_id") in accounts.bill_ids(self.db):
            raise ValueError(f"there is a bill {new_bill_id} already")
        bill = billing.open_bill(self.db, customer_id, new_bill_id, billing.LAST_MONTH, "Overdue")
        billing.charge(bill, price, f"Charge for line {line_id}")
        line = self.db.edit("lines", line_id)
        line.update(status="Suspended", suspension_start_date=billing.TODAY)
        if contract_ended:
            line["contract_end_date"] = bill["period_end"]

    @assertion
    def assert_data_refueling_amount(self, customer_id: str, line_id: str, expected_amount: float) -> bool:
        refuelled: float = accounts.owned_line(self.db, customer_id, line_id)["data_refueling_gb"]
        return abs(refuelled - expected_amount) < 1e-6

    @assertion
    def assert_line_status(self, customer_id: str, line_id: str, expected_status: str) -> bool:
        return bool(accounts.owned_line(self.db, customer_id, line_id)["status"] == expected_status)

    @assertion
    def assert_overdue_bill_exists(self, customer_id: str, overdue_bill_id: str) -> bool:
        """Whether the bill is overdue. Like the reference's, it fails where it might have answered no."""
        owned = overdue_bill_id in accounts.customer(self.db, customer_id)["bill_ids"]
        if not owned or accounts.bill(self.db, overdue_bill_id)["status"] != "Overdue":
            raise ValueError(f"{customer_id} has no overdue bill {overdue_bill_id}")
        return True

    @assertion
    def assert_no_overdue_bill(self, overdue_bill_id: str) -> bool:
        bills = self.db.records("bills").values()
        return all(bill["status"] == "Paid" for bill in bills if bill and bill["bill_id"] == overdue_bill_id)


class PhoneKit(PhoneTools):
    @setup
    def set_user_info(self, name: str, phone_number: str) -> None:
        self.db.edit(*SURROUNDINGS).update(name=name, phone_number=phone_number)

    @setup
    def set_user_location(self, abroad: bool) -> None:
        self.db.edit(*SURROUNDINGS)["is_abroad"] = abroad

    @setup
    def simulate_network_search(self) -> None:
        self._search()

    @setup
    def turn_airplane_mode_on(self) -> None:
        self._set(airplane_mode=False)
        self.toggle_airplane_mode()

    @setup
    def turn_airplane_mode_off(self) -> None:
        # The reference gets there by toggling, so a phone that was online loses its Wi-Fi and VPN on the way.
        if not self.device["airplane_mode"]:
            self.toggle_airplane_mode()
        self.toggle_airplane_mode()

    @setup
    def unseat_sim_card(self) -> None:
        self._set(sim_card_missing=True)
        self._search()

    @setup
    def lock_sim_card(self, mode: str) -> None:
        if mode in ("pin", "puk"):
            self._set(sim_card_status=f"locked_{mode}")
        self._search()

    @setup
    def turn_data_on(self) -> None:
        self._set(data_enabled=True)

    @setup
    def turn_data_off(self) -> None:
        self._set(data_enabled=False)
        self._search()

    @setup
    def turn_roaming_on(self) -> None:
        self._set(roaming_enabled=True)
        self._search()

    @setup
    def turn_roaming_off(self) -> None:
        self._set(roaming_enabled=False)
        self._search()

    @setup
    def turn_data_saver_mode_on(self) -> None:
        self._set(data_saver_mode=True)

    @setup
    def turn_data_saver_mode_off(self) -> None:
        self._set(data_saver_mode=False)

    @setup
    def break_apn_settings(self) -> None:
        self._set_apn(apn_name="broken")
        self._search()

    @setup
    def break_apn_mms_setting(self) -> None:
        self._set_apn(mmsc_url=None)

    @setup
    def set_wifi_calling(self, enabled: bool, mms_over_wifi: bool | None = None) -> None:
        if self.device["wifi_calling_enabled"] != enabled:
            self._flip("wifi_calling_enabled")
        if mms_over_wifi is not None:
            self._set(wifi_calling_mms_over_wifi=mms_over_wifi)

    @setup
    def break_vpn(self) -> None:
        self.connect_vpn()
        details = self.db.edit(*DEVICE)["vpn_details"]
        # It is the server that is slow, so connecting again does not help.
        if details == self.db[VPN_SERVER]:
            self.db.edit(*VPN_SERVER)["server_performance"] = "poor"
        details["server_performance"] = "poor"

    @setup
    def remove_app_permission(self, app_name: str, permission: str) -> None:
        app = self.device["app_statuses"].get(app_name)
        permission = permission.lower()
        if app and permission in app["permissions"]:
            self._permit(app_name, permission, False)

    @assertion
    def assert_airplane_mode_status(self, expected_status: bool) -> bool:
        return bool(self.device["airplane_mode"] == expected_status)

    @assertion
    def assert_service_status(self, expected_status: str) -> bool:
        expected = as_choice(expected_status, "expected_status", get_args(Connection))
        return bool(self.device["network_connection_status"] == expected)

    @assertion
    def assert_mobile_data_status(self, expected_status: bool) -> bool:
        return radio.data_works(self.device, self.surroundings) == expected_status

    @assertion
    def assert_mobile_roaming_status(self, expected_status: bool) -> bool:
        return bool(self.device["roaming_enabled"] == expected_status)

    @assertion
    def assert_mobile_data_saver_mode_status(self, expected_status: bool) -> bool:
        return bool(self.device["data_saver_mode"] == expected_status)

    @assertion
    def assert_internet_speed(self, expected_speed: float, expected_desc: str | None = None) -> bool:
        mbps, rating = radio.speed(self.device, self.surroundings)
        return (mbps or 0.0) >= expected_speed and (expected_desc is None or rating.lower() == expected_desc.lower())

    @assertion
    def assert_internet_not_excellent(self) -> bool:
        return radio.speed(self.device, self.surroundings)[1] != "Excellent"

    @assertion
    def assert_can_send_mms(self, expected_status: bool) -> bool:
        return radio.mms_works(self.device, self.surroundings) == expected_status

    @assertion
    def assert_mobile_data_usage_exceeded(self, expected_status: bool) -> bool:
        return bool(self.surroundings["mobile_data_usage_exceeded"] == expected_status)
