"""Password resets, through a real SMTP server on loopback."""

import re
from email import message_from_bytes, policy

import pytest
from aiosmtpd.controller import Controller
from django.test import Client

from tests.processes import PASSWORD
from tests.servers import free_port
from tests.site.sending import Person

pytestmark = pytest.mark.django_db
NEW = "another-9-horse"


class Mailbox:
    """Takes mail, but for the SMTP command that it is told to refuse."""

    def __init__(self):
        self.refuses, self.messages = None, []

    async def handle_RCPT(self, server, session, envelope, address, options):
        if self.refuses == "RCPT":
            return "550 No such mailbox"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        if self.refuses == "DATA":
            return "554 Looks like spam"
        self.messages.append(message_from_bytes(envelope.content, policy=policy.default))
        return "250 OK"


@pytest.fixture
def mailbox(settings):
    port = free_port()
    server = Controller(Mailbox(), hostname="127.0.0.1", port=port, ready_timeout=60)
    server.start()
    settings.TAUBOARD_SENDS_MAIL, settings.EMAIL_HOST, settings.EMAIL_PORT = True, "127.0.0.1", port
    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    Person("owner")
    yield server.handler
    server.stop()


def ask(name):
    return Client().post("/accounts/password_reset/", {"email": f"{name}@example.org"}, follow=True)


def sign_in(password):
    return Client().post("/accounts/login/", {"username": "owner", "password": password})


def test_a_mailed_link_sets_the_password_and_lifts_the_lock(mailbox, client):
    for _ in range(5):
        sign_in("guess")
    assert "or reset your password" in sign_in(PASSWORD).text
    ask("owner")
    [message] = mailbox.messages
    assert (message["To"], message["From"]) == ("owner@example.org", "tauboard@localhost")
    link = re.search(r"/accounts/reset/\S+", message.get_content())[0]
    client.post(client.get(link).url, {"new_password1": NEW, "new_password2": NEW})
    assert sign_in(NEW).status_code == 302


@pytest.mark.parametrize(("command", "code"), [("RCPT", "550"), ("DATA", "554")])
def test_a_refused_mail_is_logged_and_gives_no_account_away(mailbox, caplog, command, code):
    mailbox.refuses = command
    known, unknown = ask("owner"), ask("nobody")
    assert (known.status_code, known.text, mailbox.messages) == (200, unknown.text, [])
    assert "If none arrives, ask this site’s operator" in known.text
    assert code in caplog.text
    assert "/accounts/reset/" not in caplog.text


@pytest.mark.parametrize("fault", [{"EMAIL_HOST_USER": "site", "EMAIL_HOST_PASSWORD": "x"}, {"EMAIL_USE_TLS": True}])
def test_a_server_that_cannot_be_used_is_reported_for_any_address(mailbox, settings, caplog, fault):
    for name, value in fault.items():
        setattr(settings, name, value)
    known, unknown = ask("owner"), ask("nobody")
    assert (known.status_code, known.text, mailbox.messages) == (503, unknown.text, [])
    assert "no link was sent" in known.text
    assert "not supported by server" in caplog.text
