import re
from io import StringIO

import pytest
from django.contrib.auth.models import User
from django.core.management import CommandError, call_command
from django.test import Client, RequestFactory

from leaderboard import clients
from leaderboard.models.accounts import Token
from tests.processes import PASSWORD
from tests.site.sending import Person

pytestmark = pytest.mark.django_db


def sign_up(name, query=""):
    return Client().post(f"/accounts/signup/{query}", {"username": name, "password1": PASSWORD, "password2": PASSWORD})


def sign_in(password, page="/accounts/login/", name="owner", **request):
    return Client().post(page, {"username": name, "password": password}, **request).status_code


def test_sign_up_makes_an_ordinary_account_and_stays_on_the_site():
    assert sign_up("newcomer", "?next=https://example.org/").url == "/submit/"
    assert not User.objects.get().is_staff
    assert "already exists" in sign_up("NewComer").text


def test_sign_up_can_be_closed_and_is_limited(settings, client):
    settings.TAUBOARD_SIGN_UPS_PER_HOUR = 1
    assert [sign_up(name).status_code for name in ("one", "two")] == [302, 429]
    settings.TAUBOARD_SIGN_UP, settings.TAUBOARD_SIGN_UPS_PER_HOUR = False, 0
    assert sign_up("three").status_code == 403
    assert "signup" not in client.get("/accounts/login/").text + client.get("/submit/").text
    assert User.objects.count() == 1


@pytest.mark.parametrize("page", ["/accounts/login/", "/admin/login/"])
def test_guessing_locks_out_the_guesser_alone(page):
    Person("owner", is_staff=True), Person("neighbour", is_staff=True)
    assert [sign_in("guess", page, REMOTE_ADDR="192.0.2.1") for _ in range(5)] == [200] * 4 + [429]
    assert sign_in(PASSWORD, page, REMOTE_ADDR="192.0.2.1") == 429
    assert sign_in(PASSWORD, page, " owner", REMOTE_ADDR="192.0.2.1", HTTP_X_FORWARDED_FOR="192.0.2.7") == 429
    assert sign_in(PASSWORD, page, "neighbour", REMOTE_ADDR="192.0.2.1") == 302
    assert sign_in(PASSWORD, page, REMOTE_ADDR="192.0.2.2") == 302


def test_behind_a_proxy_the_lock_follows_the_client(settings):
    settings.TAUBOARD_PROXIES = 1
    Person("owner")
    for _ in range(5):
        sign_in("guess", HTTP_X_FORWARDED_FOR="192.0.2.2, 192.0.2.1")
    assert sign_in(PASSWORD, HTTP_X_FORWARDED_FOR="192.0.2.9, 192.0.2.1") == 429
    assert sign_in(PASSWORD, HTTP_X_FORWARDED_FOR="192.0.2.2") == 302


@pytest.mark.parametrize(
    ("proxies", "forwarded", "expected"),
    [
        (0, "192.0.2.1", "127.0.0.1"),
        (1, "", "127.0.0.1"),
        (1, "nonsense", "127.0.0.1"),
        (1, "192.0.2.1:50123", "192.0.2.1"),
        (2, "192.0.2.9, 192.0.2.1, 198.51.100.1", "192.0.2.1"),
        (1, "[2001:db8::1234]:443", "2001:db8::"),
        (1, "::ffff:192.0.2.1", "192.0.2.1"),
    ],
)
def test_a_clients_address(settings, proxies, forwarded, expected):
    settings.TAUBOARD_PROXIES = proxies
    assert clients.address(RequestFactory().get("/", HTTP_X_FORWARDED_FOR=forwarded)) == expected


def test_a_password_is_reset_by_a_link_that_works_once(settings, client, mailoutbox):
    settings.TAUBOARD_SENDS_MAIL, settings.TAUBOARD_RESETS_PER_HOUR = True, 2
    Person("owner")
    replies = [
        client.post("/accounts/password_reset/", {"email": f"{name}@example.org"}) for name in ("owner", "no", "x")
    ]
    assert [reply.status_code for reply in replies] == [302, 302, 429]
    assert replies[0].url == replies[1].url
    [mail] = mailoutbox
    link = re.search(r"/accounts/reset/\S+", mail.body)[0]
    client.post(client.get(link).url, {"new_password1": "another-9-horse", "new_password2": "another-9-horse"})
    assert [sign_in(PASSWORD), sign_in("another-9-horse")] == [200, 302]
    assert "no longer works" in client.get(link).text


def test_with_no_mail_server_the_page_says_so_and_no_link_is_made(client, mailoutbox):
    Person("owner")
    assert "no mail server" in client.post("/accounts/password_reset/", {"email": "owner@example.org"}).text
    assert mailoutbox == []


def test_changing_the_address_takes_the_password():
    owner = Person("owner")
    for password, expected in [("guess", "owner@example.org"), (PASSWORD, "new@example.org")]:
        owner.browser.post("/accounts/email/", {"email": "new@example.org", "current_password": password})
        assert User.objects.get().email == expected


def test_a_token_is_shown_once_stored_hashed_and_revoked_by_its_owner(client):
    owner, other = Person("owner"), Person("other")
    secret = re.search(r"tau_\w{48}", owner.browser.post("/accounts/", {"name": "CI"}).text)[0]
    token = Token.objects.get(name="CI")
    assert secret[8:] not in owner.browser.get("/accounts/").text + str(Token.objects.values())

    def status():
        return client.get("/api/v1/submissions/", headers={"Authorization": f"Bearer {secret}"}).status_code

    assert other.browser.post(f"/accounts/tokens/{token.pk}/revoke/").status_code == 404
    assert status() == 200
    owner.browser.post(f"/accounts/tokens/{token.pk}/revoke/")
    assert status() == 401


def test_the_operator_makes_a_token_that_ends_with_its_account(client):
    Person("owner")
    call_command("create_token", "owner", stdout=(printed := StringIO()))
    headers = {"Authorization": f"Token {printed.getvalue().strip()}"}
    assert client.get("/api/v1/submissions/", headers=headers).status_code == 200
    User.objects.update(is_active=False)
    assert client.get("/api/v1/submissions/", headers=headers).status_code == 401
    with pytest.raises(CommandError, match="no active account"):
        call_command("create_token", "owner")


def test_a_password_set_by_staff_lifts_that_accounts_lock():
    owner, _, admin = Person("owner"), Person("neighbour"), Person("admin", is_staff=True, is_superuser=True)
    for name in ["owner", "neighbour"] * 5:
        sign_in("guess", name=name)
    fields = {"password1": "another-9-horse", "password2": "another-9-horse"}
    admin.browser.post(f"/admin/auth/user/{owner.user.pk}/password/", fields)
    assert [sign_in("another-9-horse"), sign_in(PASSWORD, name="neighbour")] == [302, 429]
