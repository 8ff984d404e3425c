"""The way to an HTTP address: kept connections, through the proxy and with the certificates that LiteLLM would use."""

import os
import ssl
from functools import lru_cache
from typing import Any
from urllib.parse import unquote, urlsplit
from urllib.request import getproxies, proxy_bypass

import certifi
import urllib3

from harness.live.options import MAX_CONCURRENCY

_PROXIES = ("http_proxy", "https_proxy", "all_proxy", "no_proxy")
#: What is asked for with these is left to LiteLLM.
_UNUSUAL = ("SSL_CERTIFICATE", "SSL_SECURITY_LEVEL", "SSL_ECDH_CURVE")
_VARIABLES = (*_PROXIES, *map(str.upper, _PROXIES), "SSL_VERIFY", "SSL_CERT_FILE", *_UNUSUAL)


def pool_for(url: str) -> urllib3.PoolManager | None:
    """The connections to an address.

    None if the environment asks for what only LiteLLM does, such as a SOCKS proxy or a client certificate.
    """
    return _pool(url, tuple(map(os.environ.get, _VARIABLES)))


@lru_cache(maxsize=32)
def _pool(url: str, settings: tuple[str | None, ...]) -> urllib3.PoolManager | None:
    address, proxies = urlsplit(url), getproxies()
    if any(map(os.environ.get, _UNUSUAL)):
        return None
    verify = os.environ.get("SSL_VERIFY", "")
    context = urllib3.util.create_urllib3_context()
    if verify.strip().lower() == "false":
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        urllib3.disable_warnings(urllib3.exceptions.InsecureRequestWarning)
    elif address.scheme == "https" or proxies:
        files = (verify, os.environ.get("SSL_CERT_FILE", ""), certifi.where())
        context.load_verify_locations(next(filter(os.path.isfile, files)))
    options: dict[str, Any] = {"maxsize": MAX_CONCURRENCY, "ssl_context": context, "cert_reqs": context.verify_mode}
    proxy = proxies.get(address.scheme) or proxies.get("all")
    if not proxy or proxy_bypass(address.netloc):
        return urllib3.PoolManager(**options)
    through = urlsplit(proxy if "://" in proxy else f"http://{proxy}")
    # LiteLLM also reads a range or a whole address in no_proxy.
    if through.scheme != "http" or "/" in proxies.get("no", ""):
        return None
    account = unquote(f"{through.username}:{through.password or ''}") if through.username else None
    return urllib3.ProxyManager(
        through.geturl(), proxy_headers=urllib3.make_headers(proxy_basic_auth=account), **options
    )
