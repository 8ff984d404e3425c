"""Each form is sent twice as a double click sends it: the browser never sees the first answer, nor its cookies."""

import re
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from datetime import timedelta
from threading import Barrier

import pytest
from django.contrib.auth.models import User
from django.db import connection
from django.db.models import F
from django.test import Client
from django.urls import reverse

from leaderboard.models import Claim, Job, Submission
from leaderboard.models.accounts import Receipt
from leaderboard.services.site import first_start
from tests.processes import PASSWORD
from tests.site.sending import Person, as_file, work

pytestmark = pytest.mark.django_db
ACCOUNT = {"username": "newcomer", "password1": PASSWORD, "password2": PASSWORD}
PROPOSAL = {"model_name": "Script", "domain": "airline", "pass_1": "75", "source": "A post", "measured_by": "vendor"}
PROPOSAL |= {"organisation": "Lab", "source_url": "https://example.org/post"}


def hidden_fields(browser, page):
    return dict(re.findall(r'<input type="hidden" name="(\w+)" value="(.*?)"', browser.get(page).text))


def twin(browser):
    other = Client(enforce_csrf_checks=True)
    other.cookies = deepcopy(browser.cookies)
    return other


def double_click(browser, page, to=None, *, sends_file=False, **fields):
    """The page that the second click leads to, which must report no failure."""
    fields = hidden_fields(browser, page) | fields
    first, second = (
        each.post(to or page, fields | ({"file": as_file()} if sends_file else {})) for each in (twin(browser), browser)
    )
    assert (second.status_code, second.get("Location")) == (302, first.get("Location")), second.text
    shown = browser.get(second.url, follow=True)
    assert shown.status_code == 200
    assert not re.search('class="(notice error|error)"', shown.text)
    return shown.text


def test_the_forms_of_an_account(client, settings, mailoutbox):
    settings.TAUBOARD_SENDS_MAIL = True
    assert "Sign out" in double_click(client, "/accounts/signup/", **ACCOUNT)
    double_click(client, "/accounts/email/", email="new@example.org", current_password=PASSWORD)
    new = {"new_password1": "another-9-horse", "new_password2": "another-9-horse"}
    assert "Sign out" in double_click(client, "/accounts/password_change/", old_password=PASSWORD, **new)
    assert "Sign out" not in double_click(client, "/accounts/", "/accounts/logout/")
    double_click(client, "/accounts/password_reset/", email="new@example.org")
    [mail] = mailoutbox
    form = client.get(re.search(r"/accounts/reset/\S+", mail.body)[0]).url
    assert "Password changed" in double_click(client, form, new_password1=PASSWORD, new_password2=PASSWORD)
    assert "Sign out" in double_click(client, "/accounts/login/", username="newcomer", password=PASSWORD)


def test_the_first_admins_link(client, monkeypatch):
    link = f"/setup/{first_start.setup_token()}/"
    with monkeypatch.context() as later:
        later.setattr(first_start, "SETUP_LINK_SECONDS", -1)
        assert "prints a new one" in client.get(link).text
    assert "Sign out" in double_click(client, link, **ACCOUNT)
    assert "Sign in with that account" in Client().post(link, ACCOUNT | {"username": "second"}).text
    assert User.objects.get().is_superuser


def test_a_reload_shows_the_same_token_but_never_a_revoked_one():
    owner = Person("owner")
    fields = hidden_fields(owner.browser, "/accounts/") | {"name": "CI"}

    def send():
        return re.search(r"tau_\w{48}", owner.browser.post("/accounts/", fields).text)[0]

    secret = send()
    assert send() == secret
    revoke = f"/accounts/tokens/{owner.user.tokens.get(name='CI').pk}/revoke/"
    assert "is revoked" in double_click(owner.browser, "/accounts/", revoke)
    assert send() != secret


def test_the_buttons_of_a_submission_and_the_admin():
    owner, staff = Person("owner"), Person("staff", is_staff=True, is_superuser=True)
    double_click(owner.browser, "/submit/", sends_file=True)
    submission = Submission.objects.get()
    page = submission.get_absolute_url()
    double_click(owner.browser, f"{page}edit/", sends_file=True)
    assert submission.uploads.count() == 2
    work()
    steps = [(owner, "publish"), (staff, "decline"), (owner, "publish"), (staff, "approve"), (owner, "withdraw")]
    for person, action in steps:
        double_click(person.browser, page, f"{page}act/", action=action, note="Why.")
    assert submission.decisions.count() == len(steps)
    assert "is deleted" in double_click(owner.browser, page, f"{page}act/", action="delete")
    double_click(staff.browser, "/admin/auth/group/add/", name="Reviewers")


def test_the_buttons_of_a_claim():
    owner, staff = Person("owner"), Person("staff", is_staff=True)
    double_click(owner.browser, "/claims/propose/", **PROPOSAL)
    page, run = Claim.objects.get().get_absolute_url(), owner.submit().runs.get()
    double_click(owner.browser, page, f"{page}attach/", run=run.pk)
    double_click(owner.browser, page, f"{page}detach/{run.pk}/")
    double_click(staff.browser, page, f"{page}decide/", state="rejected")
    assert "is deleted" in double_click(owner.browser, page, f"{page}retract/")


def test_the_buttons_of_a_job():
    staff = Person("staff", is_staff=True, is_superuser=True)
    run = staff.submit().runs.get()
    job = Job.objects.create(run=run, state=Job.State.RUNNING, stored_specs={}, queue="models", concurrency=1)
    for change, state in [("pause", "paused"), ("resume", "running"), ("cancel", "cancelled")]:
        double_click(staff.browser, run.get_absolute_url(), reverse("steer-job", args=[job.pk, change]))
        assert Job.objects.get().state == state


def test_what_is_no_repeat_is_acted_on():
    owner = Person("owner")
    fields = hidden_fields(owner.browser, "/submit/")
    for content in (b"one", b"two", b"one"):
        owner.browser.post("/submit/", fields | {"file": as_file(content)})
    assert Submission.objects.count() == 3


def test_a_refusal_is_not_given_again_once_its_cause_has_passed():
    owner = Person("owner")
    page = owner.browser.post("/submit/", {"file": as_file()}).url
    fields = hidden_fields(owner.browser, page) | {"action": "delete"}
    assert "still being verified" in owner.browser.post(f"{page}act/", fields, follow=True).text
    work()
    assert "is deleted" in owner.browser.post(f"{page}act/", fields, follow=True).text


def test_a_button_on_a_page_left_open_acts_again_after_a_minute():
    staff = Person("staff", is_staff=True, is_superuser=True)
    run = staff.submit().runs.get()
    job = Job.objects.create(run=run, stored_specs={}, queue="models", concurrency=1)
    fields = hidden_fields(staff.browser, run.get_absolute_url())
    for _ in range(2):
        Job.objects.update(state=Job.State.RUNNING)
        staff.browser.post(reverse("steer-job", args=[job.pk, "pause"]), fields)
        assert Job.objects.get().state == "paused"
        Receipt.objects.update(until=F("until") - timedelta(seconds=61))


def test_a_repeat_signs_no_other_browser_in(client):
    fields, other = hidden_fields(client, "/accounts/signup/") | ACCOUNT, Client()
    other.get("/accounts/signup/")
    for browser in (client, other, client):
        assert browser.post("/accounts/signup/", fields).status_code == 302
    assert [browser.get("/accounts/").status_code for browser in (client, other)] == [200, 302]


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize(("page", "fields"), [("/claims/propose/", PROPOSAL), ("/accounts/", {"name": "CI"})])
def test_clicks_that_arrive_together_act_once(page, fields):
    owner, start = Person("owner"), Barrier(4)
    fields = hidden_fields(owner.browser, page) | fields

    def click(browser):
        start.wait()
        try:
            answer = browser.post(page, fields)
        finally:
            connection.close()
        return answer.get("Location") or re.search(r"tau_\w{48}", answer.text)[0]

    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(click, [twin(owner.browser) for _ in range(4)]))) == 1
    assert Claim.objects.count() + owner.user.tokens.filter(name="CI").count() == 1
