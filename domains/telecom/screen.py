"""What the customer reads on the phone. Every character is protocol."""

from domains.state import Record
from domains.telecom import radio

SIM_STATUS = {
    "active": "Your SIM card is active and working.",
    "missing": "No SIM card detected in the phone.",
    "locked_pin": "The SIM card is locked with a PIN code.",
    "locked_puk": "The SIM card is locked with a PUK code.",
}
_BARS = {
    "none": "📵 No Signal",
    "poor": "📶¹ Poor",
    "fair": "📶² Fair",
    "good": "📶³ Good",
    "excellent": "📶⁴ Excellent",
}
_ADVICE = {
    "Very Poor": "Connection is very slow. Basic web browsing might be difficult.",
    "Poor": "Connection is slow. Web browsing may be sluggish, streaming difficult.",
    "Fair": "Connection is okay for web browsing and some standard definition streaming.",
    "Good": "Connection is good for most activities, including HD streaming.",
    "Excellent": "Connection is very fast.",
}


def on_off(value: object) -> str:
    return "ON" if value else "OFF"


def status_bar(device: Record) -> str:
    icons = ["✈️ Airplane Mode"] if device["airplane_mode"] else _cellular_icons(device)
    if device["wifi_enabled"] and device["wifi_connected"]:
        icons.append(f"📡 Connected to {device['wifi_ssid']}" if device["wifi_ssid"] else "📡 Enabled")
    if device["vpn_connected"]:
        icons.append("🔒 VPN Connected")
    return f"Status Bar: {' | '.join(icons)} | 🔋 {device['battery_level']}%"


def network(device: Record) -> str:
    rows = {
        "Airplane Mode": on_off(device["airplane_mode"]),
        "SIM Card Status": radio.sim_status(device),
        "Cellular Connection": device["network_connection_status"],
        "Cellular Signal": device["network_signal_strength"],
        "Cellular Network Type": device["network_technology_connected"],
        "Mobile Data Enabled": _yes_no(device["data_enabled"]),
        "Data Roaming Enabled": _yes_no(device["roaming_enabled"]),
        "Wi-Fi Radio": on_off(device["wifi_enabled"]),
        "Wi-Fi Connected": _yes_no(device["wifi_connected"]),
    }
    if device["wifi_connected"]:
        rows["Connected Wi-Fi Network"] = device["wifi_ssid"]
    return "\n".join(f"{name}: {value}" for name, value in rows.items())


def speed_test(mbps: float | None, rating: str) -> str:
    if mbps is None:
        return f"Speed test failed: {rating}."
    return f"Speed Test Result: {mbps:.2f} Mbps ({rating}). {_ADVICE[rating]}"


def apn(settings: Record) -> str:
    return (
        f"Current APN Name: {settings['apn_name']}\n"
        f"MMSC URL (for picture messages): {settings['mmsc_url'] or 'Not Set'}\n"
        "(These are technical settings, usually best left unchanged.)"
    )


def wifi(device: Record) -> str:
    if not device["wifi_enabled"]:
        return "Wi-Fi is turned OFF."
    if not device["wifi_connected"]:
        return "Wi-Fi is ON but not connected to any network."
    return f"Wi-Fi is ON and connected to '{device['wifi_ssid']}'. Signal strength: {device['wifi_signal_strength']}."


def vpn(device: Record) -> str:
    if not device["vpn_connected"]:
        if device["vpn_enabled_setting"]:
            return "VPN is turned ON in settings, but currently not connected."
        return "VPN is turned OFF."
    if not (details := device["vpn_details"]):
        return "VPN is ON and connected (no specific details available)."
    # The reference prints a Python dict that holds an enum member.
    quality = details["server_performance"]
    return (
        f"VPN is ON and connected. Details: {{'server_address': {details['server_address']!r}, "
        f"'protocol': {details['protocol']!r}, "
        f"'server_performance': <PerformanceLevel.{quality.upper()}: {quality!r}>}}"
    )


def app_status(name: str, app: Record | None) -> str:
    if app is None:
        return _no_app(name)
    granted = "".join(f"\n   - {permission}" for permission in _granted(app))
    return f"Status for App: {name}\n - " + (
        f"Permissions Granted:{granted}" if granted else "Permissions: None granted."
    )


def app_permissions(name: str, app: Record | None) -> str:
    if app is None:
        return _no_app(name)
    if granted := _granted(app):
        return f"App '{name}' has permission for: {', '.join(granted)}."
    return f"App '{name}' currently has no permissions granted."


def _cellular_icons(device: Record) -> list[str]:
    icons = [_BARS[device["network_signal_strength"]]]
    technology = device["network_technology_connected"]
    if technology != "none":
        icons.append(technology)
    if technology == "none" or not device["data_enabled"]:
        return [*icons, "📵 Data Disabled"]
    return [*icons, "📱 Data Enabled", *(["🔽 Data Saver"] if device["data_saver_mode"] else [])]


def _granted(app: Record) -> list[str]:
    return [permission for permission, granted in app["permissions"].items() if granted]


def _no_app(name: str) -> str:
    return f"App '{name}' not found on this phone."


def _yes_no(value: object) -> str:
    return "Yes" if value else "No"
