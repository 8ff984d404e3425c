"""The customer's tools, over the phone."""

from typing import Any, get_args

from domains.coerce import as_bool, as_choice, as_int, as_str
from domains.state import Record, clone
from domains.telecom import radio, screen
from domains.telecom.schema import DEVICE, SURROUNDINGS, VPN_SERVER, Apn, ApnName, NetworkMode, conform
from domains.toolkit import Toolkit, read, write

MODES = get_args(NetworkMode)
_FACTORY_APN = conform({}, Apn)
_NO_WIFI = {"wifi_connected": False, "wifi_ssid": None, "wifi_signal_strength": "none"}


class PhoneTools(Toolkit):
    @property
    def device(self) -> Record:
        return self.db[DEVICE]

    @property
    def surroundings(self) -> Record:
        return self.db[SURROUNDINGS]

    @read
    def check_status_bar(self) -> str:
        return screen.status_bar(self.device)

    @read
    def check_network_status(self) -> str:
        return screen.network(self.device)

    @read
    def check_network_mode_preference(self) -> str:
        mode = as_choice(self.device["network_mode_preference"], "the network mode", MODES)
        return f"Network Mode Preference: {mode}"

    @write
    def set_network_mode_preference(self, mode: str) -> str:
        # The reference checks only text. It stores anything else, and stumbles over it afterwards.
        if mode in MODES or not isinstance(mode, str):
            self._set(network_mode_preference=clone(mode))
            self._search()
        if mode not in MODES and isinstance(mode, str | None):
            return self._report(
                f"Failed to set network mode: '{mode}' is not a valid option. Please use one of: {', '.join(MODES)}"
            )
        return self._report(f"Preferred Network Mode set to: {as_str(mode, 'mode')}")

    @read
    def run_speed_test(self) -> str:
        self._meet_leaked_vpn()
        return screen.speed_test(*radio.speed(self.device, self.surroundings))

    @write
    def toggle_airplane_mode(self) -> str:
        now_on = self._flip("airplane_mode")
        if now_on or self.device["wifi_enabled"]:
            self._set(**_NO_WIFI)
        if now_on:
            self._drop_vpn()
        self._search()
        return self._report(f"Airplane Mode is now {screen.on_off(now_on)}.")

    @read
    def check_sim_status(self) -> str:
        return screen.SIM_STATUS[radio.sim_status(self.device)]

    @write
    def reseat_sim_card(self) -> str:
        self._set(sim_card_missing=False)
        self._search()
        if radio.sim_status(self.device) == "missing":
            raise ValueError("the phone has no SIM card to re-seat")
        return self._report("SIM card re-seated successfully.")

    @write
    def toggle_data(self) -> str:
        now_on = self._flip("data_enabled")
        self._search()
        return self._report(f"Mobile Data is now {screen.on_off(now_on)}.")

    @write
    def toggle_roaming(self) -> str:
        now_on = self._flip("roaming_enabled")
        self._search()
        return self._report(f"Data Roaming is now {screen.on_off(now_on)}.")

    @read
    def check_data_restriction_status(self) -> str:
        if self.device["data_saver_mode"]:
            return "Data Saver mode is ON (limits data usage)."
        return "Data Saver mode is OFF."

    @write
    def toggle_data_saver_mode(self) -> str:
        return self._report(f"Data Saver Mode is now {screen.on_off(self._flip('data_saver_mode'))}.")

    @read
    def check_apn_settings(self) -> str:
        return screen.apn(self.device["active_apn_settings"])

    @write
    def set_apn_settings(self, apn_settings: dict[str, Any]) -> str:
        if not isinstance(apn_settings, dict):
            # The reference stores it before it fails, and so breaks every later use of the APN.
            self._set(active_apn_settings=clone(apn_settings))
            raise ValueError(f"apn_settings must be an object, not {apn_settings!r}")
        settings = _FACTORY_APN | {name: _apn_value(name, value) for name, value in apn_settings.items()}
        self._set(active_apn_settings=settings)
        self._search()
        return self._report(f"APN settings set to: {settings['apn_name']}")

    @write
    def reset_apn_settings(self) -> str:
        self._set_apn(reset_at_reboot=True)
        self._search()
        return self._report("APN settings will reset at reboot.")

    @read
    def check_wifi_status(self) -> str:
        return screen.wifi(self.device)

    @write
    def toggle_wifi(self) -> str:
        if self.device["airplane_mode"]:
            return self._report("Cannot change Wi-Fi settings while Airplane Mode is ON.")
        if not (now_on := self._flip("wifi_enabled")):
            self._set(**_NO_WIFI)
        return self._report(f"Wi-Fi is now {screen.on_off(now_on)}.")

    @read
    def check_wifi_calling_status(self) -> str:
        return f"Wi-Fi Calling is currently turned {screen.on_off(self.device['wifi_calling_enabled'])}."

    @write
    def toggle_wifi_calling(self) -> str:
        return self._report(f"Wi-Fi Calling is now {screen.on_off(self._flip('wifi_calling_enabled'))}.")

    @read
    def check_vpn_status(self) -> str:
        self._meet_leaked_vpn()
        return screen.vpn(self.device)

    @write
    def connect_vpn(self) -> str:
        if self.device["vpn_connected"]:
            return "VPN already connected."
        self._set(vpn_connected=True, vpn_details=clone(self.db[VPN_SERVER]))
        return self._report("VPN connected successfully.")

    @write
    def disconnect_vpn(self) -> str:
        dropped = self._drop_vpn()
        return self._report("VPN disconnected successfully." if dropped else "No active VPN connection to disconnect.")

    @read
    def check_installed_apps(self) -> str:
        return f"The following apps are installed on the phone: {', '.join(self.device['app_statuses'])}"

    @read
    def check_app_status(self, app_name: str) -> str:
        return screen.app_status(app_name, self.device["app_statuses"].get(app_name))

    @read
    def check_app_permissions(self, app_name: str) -> str:
        return screen.app_permissions(app_name, self.device["app_statuses"].get(app_name))

    @write
    def grant_app_permission(self, app_name: str, permission: str) -> str:
        app = self.device["app_statuses"].get(app_name)
        permission = permission.lower()
        if app is None:
            return self._report(f"Error. App '{app_name}' not found. Cannot grant permission.")
        if permission not in app["permissions"]:
            return self._report(
                f"Error. Permission '{permission}' not tracked for app '{app_name}', "
                f"available permissions: {list(app['permissions'])}"
            )
        self._permit(app_name, permission, True)
        return self._report(f"Success. Permission '{permission}' granted to app '{app_name}'.")

    @read
    def can_send_mms(self) -> str:
        verb = "can" if radio.mms_works(self.device, self.surroundings) else "cannot"
        return f"Your messaging app {verb} send MMS messages."

    @write
    def reboot_device(self) -> str:
        steps = "Restarting network services..."
        if self.device["active_apn_settings"]["reset_at_reboot"]:
            self._set(active_apn_settings=dict(_FACTORY_APN))
            steps = f"Resetting APN settings...\n{steps}"
        self._search()
        return self._report(steps)

    @read
    def check_payment_request(self) -> str:
        if not (request := self.surroundings["payment_request"]):
            return "No payment request has been made."
        return f"You have a payment request for bill {request['bill_id']} of {request['amount_due']} USD."

    @write
    def make_payment(self) -> str:
        if not (request := self.surroundings["payment_request"]):
            return "You do not have a payment request."
        self.db.edit(*SURROUNDINGS)["payment_request"]["paid"] = True
        return f"Payment of {request['amount_due']} USD has been made for bill {request['bill_id']}."

    def _set(self, **settings: Any) -> None:
        self.db.edit(*DEVICE).update(settings)

    def _set_apn(self, **settings: Any) -> None:
        self._set(active_apn_settings=self.device["active_apn_settings"] | settings)

    def _flip(self, switch: str) -> bool:
        now_on = not self.device[switch]
        self._set(**{switch: now_on})
        return now_on

    def _permit(self, app_name: str, permission: str, granted: bool) -> None:
        self.db.edit(*DEVICE)["app_statuses"][app_name]["permissions"][permission] = granted

    def _search(self) -> None:
        radio.search(self.db.edit(*DEVICE), self.surroundings)

    def _report(self, text: str) -> str:
        return f"{text}\n{screen.status_bar(self.device)}"

    def _drop_vpn(self) -> bool:
        if not self.device["vpn_connected"]:
            return False
        self._set(vpn_connected=False, vpn_details=None)
        return True

    def _meet_leaked_vpn(self) -> None:
        """Slows the VPN where a replay asks. The reference's trials share one server, which any may slow down."""
        if self.hints.get("leaked_vpn") and self.device["vpn_details"] == self.db[VPN_SERVER]:
            self.db.edit(*DEVICE)["vpn_details"]["server_performance"] = "poor"


def _apn_value(name: str, value: Any) -> Any:
    if name not in _FACTORY_APN:
        raise ValueError(f"{name!r} is not an APN setting; they are {', '.join(_FACTORY_APN)}")
    if name == "apn_name":
        return as_choice(value, name, get_args(ApnName))
    if name == "reset_at_reboot":
        return as_bool(value, name)
    if value is None:
        return None
    return as_int(value, name) if name == "mms_port" else as_str(value, name)
