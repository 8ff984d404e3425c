"""Reads the site's public address for the settings."""

from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured
from django.http.request import split_domain_port


def public_address(text: str) -> str:
    """TAUBOARD_URL as a browser would send it in `Origin`, or "" if it is not set."""
    address = text.strip().rstrip("/").lower()
    scheme, _, rest = address.partition("://")
    if address and (scheme not in ("http", "https") or not split_domain_port(rest)[0]):
        raise ImproperlyConfigured(
            "TAUBOARD_URL must be a scheme, a host and perhaps a port, such as https://tau.example.org. "
            "Tauboard cannot be served under a path, so give it a host name of its own."
        )
    return address


def host_of(address: str) -> str:
    return split_domain_port(urlsplit(address).netloc)[0]
