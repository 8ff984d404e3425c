"""A public site behind nginx, over real TLS."""

import re

import pytest
import requests
from requests.adapters import HTTPAdapter

from tests.processes import PASSWORD, Site, wait_for
from tests.servers import Nginx
from tests.system.sender import Sender


@pytest.fixture(scope="module")
def proxy(tmp_path_factory):
    with Nginx(tmp_path_factory.mktemp("nginx")) as proxy, pytest.MonkeyPatch.context() as patch:
        patch.setenv("REQUESTS_CA_BUNDLE", str(proxy.certificate))
        patch.setenv("no_proxy", "*")
        yield proxy


@pytest.fixture(scope="module")
def site(tmp_path_factory, proxy):
    with Site(tmp_path_factory.mktemp("home"), TAUBOARD_URL=proxy.url, TAUBOARD_LOGIN_ATTEMPTS="2") as site:
        site.serve("--no-worker", f"--port={proxy.site_port}")
        site.start("worker", "--queue=small-uploads")
        yield site


def browser_at(address):
    session, adapter = requests.Session(), HTTPAdapter()
    adapter.init_poolmanager(1, 1, source_address=(address, 0))
    session.mount("https://", adapter)
    return session


def send_form(browser, address, fields, **headers):
    browser.get(address)
    origin = {"Origin": re.match("https://[^/]+", address)[0]}
    return browser.post(
        address, fields | {"csrfmiddlewaretoken": browser.cookies["csrftoken"]}, headers=origin | headers
    )


def test_the_printed_link_makes_an_admin_whose_cookies_stay_on_https(site, proxy):
    link = wait_for(lambda: re.search(rf"{proxy.url}/setup/\S+", site.log.read_text()))[0]
    browser, fields = requests.Session(), {"username": "first", "password1": PASSWORD, "password2": PASSWORD}
    assert send_form(browser, link, fields, Origin="https://other.example.org").status_code == 403
    page = send_form(browser, link, fields)
    assert (page.status_code, page.url) == (200, f"{proxy.url}/")
    assert {cookie.name: cookie.secure for cookie in browser.cookies} == {"csrftoken": True, "sessionid": True}
    assert "max-age" in page.headers["Strict-Transport-Security"]
    assert "default-src 'self'" in page.headers["Content-Security-Policy"]
    assert browser.get(f"{proxy.url}/admin/", allow_redirects=False).status_code == 200
    assert {browser.get(proxy.url + each).status_code for each in re.findall(r'"(/static/[^"]+)"', page.text)} == {200}


def test_a_large_file_is_sent_and_verified_and_the_api_links_to_https(site, proxy, small_run):
    sender = Sender(site)
    assert sender.outcome(sender.send(small_run.ljust(3 * 1024**2))) == ("done", [("verified", 0.75)])
    links = re.findall(r"https?://[^/]+", str(sender.get("")))
    assert set(links) == {proxy.url}


def test_a_lock_out_follows_the_client_and_not_the_proxy_or_a_header(site, proxy):
    def sign_in(address, password, **headers):
        fields = {"username": "owner", "password": password}
        return send_form(browser_at(address), f"{proxy.url}/accounts/login/", fields, **headers)

    site.add_user("owner")
    for claimed in ("192.0.2.1", "192.0.2.2"):
        sign_in("127.0.0.3", "wrong", **{"X-Forwarded-For": claimed})
    assert sign_in("127.0.0.3", PASSWORD).status_code == 429
    assert sign_in("127.0.0.4", PASSWORD).url == f"{proxy.url}/"


def test_around_the_proxy_only_health_answers(site, proxy):
    site.run("check", "--deploy", "--fail-level=WARNING")
    direct = f"http://127.0.0.1:{proxy.site_port}"
    assert requests.get(direct, allow_redirects=False).headers["Location"].startswith("https://")
    assert requests.get(direct, headers={"Host": "other.example.org"}, allow_redirects=False).status_code == 400
    assert requests.get(f"{direct}/health/", allow_redirects=False).json()["database"] is True
