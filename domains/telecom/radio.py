"""How the phone behaves: which network it finds, and what then works."""

from domains.state import Record

_NO_SERVICE = {
    "network_connection_status": "no_service",
    "network_technology_connected": "none",
    "network_signal_strength": "none",
}
_MBPS = {"2G": 0.25, "3G": 3.0, "4G": 55.0, "5G": 275.0, "none": 0.0}
_SIGNAL_FACTOR = {"none": 0.0, "poor": 0.2, "fair": 0.5, "good": 0.8, "excellent": 1.0}
_RATINGS = ((1, "Very Poor"), (5, "Poor"), (25, "Fair"), (100, "Good"))


def sim_status(device: Record) -> str:
    return "missing" if device["sim_card_missing"] else str(device["sim_card_status"])


def search(device: Record, surroundings: Record) -> None:
    """Join the best network allowed. Until its next search, the phone keeps showing what it found."""
    if sim_status(device) == "active" and not device["airplane_mode"]:
        coverage = surroundings["signal_strength"]
        technology = _technology(device["network_mode_preference"], coverage)
        device["network_connection_status"] = "connected"
        device["network_technology_connected"] = technology
        device["network_signal_strength"] = coverage.get(technology, "none")
    else:
        device.update(_NO_SERVICE)
    # Last, because malformed APN settings fail here, and the reference keeps what it had found by then.
    if device["active_apn_settings"]["apn_name"] == "broken" or not surroundings["line_active"]:
        device.update(_NO_SERVICE)


def data_works(device: Record, surroundings: Record) -> bool:
    return bool(
        not device["airplane_mode"]
        and device["network_signal_strength"] != "none"
        and device["network_connection_status"] != "no_service"
        and (not surroundings["is_abroad"] or (device["roaming_enabled"] and surroundings["roaming_allowed"]))
        and device["data_enabled"]
        and not surroundings["mobile_data_usage_exceeded"]
    )


def vpn_is_slow(device: Record) -> bool:
    details = device["vpn_details"]
    return bool(device["vpn_connected"] and details and details["server_performance"] == "poor")


def mms_goes_over_wifi(device: Record) -> bool:
    return bool(device["wifi_calling_enabled"] and device["wifi_calling_mms_over_wifi"])


def speed(device: Record, surroundings: Record) -> tuple[float | None, str]:
    """Megabits a second, if there is a connection, and their rating."""
    if not data_works(device, surroundings):
        return None, "No Connection"
    throttle = (0.1 if vpn_is_slow(device) else 1.0) * (0.2 if device["data_saver_mode"] else 1.0)
    signal = _SIGNAL_FACTOR[device["network_signal_strength"]]
    mbps = round(_MBPS[device["network_technology_connected"]] * signal * throttle, 2)
    return mbps, next((rating for limit, rating in _RATINGS if mbps < limit), "Excellent")


def mms_works(device: Record, surroundings: Record) -> bool:
    app = device["app_statuses"].get("messaging")
    return bool(
        data_works(device, surroundings)
        and device["network_technology_connected"] != "2G"
        and not mms_goes_over_wifi(device)
        and device["active_apn_settings"]["mmsc_url"] is not None
        and app
        and app["permissions"]["storage"]
        and app["permissions"]["sms"]
    )


def _technology(mode: object, coverage: Record) -> str:
    if mode == "4g_5g_preferred" and coverage.get("5G", "none") != "none":
        return "5G"
    return "2G" if mode == "2g_only" else "3G" if mode == "3g_only" else "4G"
