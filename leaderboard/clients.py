"""Who is asking, for throttling."""

import unicodedata
from ipaddress import IPv6Address, IPv6Network, ip_address
from typing import Any

from django.conf import settings
from django.http import HttpRequest


def address(request: HttpRequest) -> str:
    """The client's IP address.

    A client can write X-Forwarded-For itself, so only the entries that our own proxies added are believed.
    """
    peer: str = request.META.get("REMOTE_ADDR", "")
    hops = [*filter(None, request.headers.get("X-Forwarded-For", "").split(",")), peer]
    try:
        found = ip_address(_without_port(hops[-min(settings.TAUBOARD_PROXIES + 1, len(hops))].strip()))
    except ValueError:
        return peer
    if not isinstance(found, IPv6Address):
        return str(found)
    # One IPv6 subscriber has a whole /64 to choose from.
    return str(found.ipv4_mapped or IPv6Network((int(found), 64), strict=False).network_address)


def attempted_name(request: HttpRequest, credentials: dict[str, Any] | None = None) -> str:
    """The account that a log-in is for, spelt as the log-in form spells it."""
    name = (credentials or {}).get("username") or request.POST.get("username", "")
    return unicodedata.normalize("NFKC", name.strip()).replace("\0", "")[:150]


def _without_port(hop: str) -> str:
    """Some proxies write 192.0.2.1:443 or [2001:db8::1]:443."""
    if hop.startswith("["):
        return hop[1:].partition("]")[0]
    return hop.partition(":")[0] if hop.count(":") == 1 else hop
