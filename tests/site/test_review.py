import gzip
import re

import pytest

from leaderboard.models import LanguageModel, Run, Submission
from tests.site.sending import Person, as_file, run_bytes

QUEUE = "/admin/leaderboard/submission/"


@pytest.fixture
def owner(db):
    return Person("owner")


@pytest.fixture
def staff(db):
    """With no permissions of Django's: being staff is enough to review."""
    return Person("staff", is_staff=True)


@pytest.fixture
def published(owner, staff):
    submission = owner.submit(model_name="First Name", organisation="First Lab", airline_pass_1="75.0")
    owner.act(submission, "publish")
    staff.act(submission, "approve")
    return submission


def public_labels():
    return list(Run.objects.published().values_list("model_name", "organisation", "model__name"))


def test_publishing_takes_the_owners_request_and_staffs_approval(owner, staff, client):
    submission = owner.submit(model_name="Script", airline_pass_1="75.0")
    assert "not in review" in staff.act(submission, "approve").text
    assert staff.act(submission, "publish").status_code == 403
    owner.act(submission, "publish")
    assert owner.act(submission, "approve").status_code == 403
    assert (public_labels(), LanguageModel.objects.count(), submission.claims.published().count()) == ([], 0, 0)
    assert client.get(submission.get_absolute_url()).status_code == 404

    staff.act(submission, "approve", note="Between us.")
    assert public_labels() == [("Script", "", "Script")]
    assert submission.claims.published().get().figures == {"1": "75.0"}
    assert [(each.review, each.by) for each in submission.decisions.all()] == [
        ("requested", owner.user),
        ("published", staff.user),
    ]
    page = client.get(submission.get_absolute_url()).text
    assert "75.0%" in page
    assert "confirmed" in page
    assert f'href="{submission.get_absolute_url()}"' in client.get(submission.runs.get().get_absolute_url()).text
    assert "Between us." not in page


def test_staff_publish_their_own_in_one_step(staff):
    staff.act(staff.submit(), "publish")
    assert public_labels() == [("scripted-agent", "", "scripted-agent")]


def test_nothing_is_published_before_it_is_verified(staff):
    staff.browser.post("/submit/", {"file": as_file()})
    assert "still being verified" in staff.act(Submission.objects.get(), "publish").text
    assert Submission.objects.get().review == "private"


def test_the_owner_withdraws_runs_and_claims(owner, published, client):
    assert Person("other").act(published, "withdraw").status_code == 403
    owner.act(published, "withdraw")
    assert (public_labels(), published.claims.published().count()) == ([], 0)
    assert client.get(published.get_absolute_url()).status_code == 404


def test_a_declined_submission_shows_why_and_can_be_sent_again(owner, staff):
    submission = owner.submit()
    owner.act(submission, "publish")
    staff.act(submission, "decline", note="Name the model in full.")
    assert "Name the model in full." in owner.page(submission)
    owner.act(submission, "publish")
    assert (submission.review, public_labels()) == ("requested", [])


def test_a_published_submission_cannot_be_edited_or_deleted(owner, published):
    owner.browser.post(f"/submissions/{published.pk}/edit/", {"model_name": "Second Name"})
    address = f"/api/v1/submissions/{published.pk}/"
    assert owner.script.patch(address, {"model": "Second Name"}, content_type="application/json").status_code == 409
    assert owner.script.delete(address).status_code == 409
    assert public_labels() == [("First Name", "First Lab", "First Name")]


def test_what_changed_since_the_reviewer_read_it_is_not_approved(owner, staff):
    submission = owner.submit(model_name="Modest")
    owner.act(submission, "publish")
    seen = submission.changed.isoformat()
    owner.act(submission, "withdraw")
    owner.browser.post(f"/submissions/{submission.pk}/edit/", {"model_name": "Grand"})
    owner.act(submission, "publish")
    assert "changed since you saw it" in staff.act(submission, "approve", seen=seen).text
    assert public_labels() == []


def test_the_same_file_twice_is_one_run_with_the_newer_labels(owner):
    first = owner.submit(model_name="Typo")
    second = owner.submit(as_file(gzip.compress(run_bytes()), "other.json.gz"), model_name="Fixed")
    assert first.runs.get() == second.runs.get() == Run.objects.get(model_name="Fixed")
    assert f"The same file is in submission {first.pk}" in owner.page(second)
    owner.act(first, "delete")
    assert second.runs.count() == 1


def test_approval_publishes_the_labels_that_were_reviewed(owner, staff):
    reviewed = owner.submit(model_name="Modest")
    owner.act(reviewed, "publish")
    owner.submit(model_name="Grand")
    staff.act(reviewed, "approve")
    assert public_labels() == [("Modest", "", "Modest")]


def test_sending_a_published_file_again_changes_it_only_through_review(owner, staff, published):
    first, second = [("First Name", "First Lab", "First Name")], [("Second Name", "", "Second Name")]
    again = owner.submit(model_name="Second Name")
    owner.act(again, "publish")
    owner.act(again, "withdraw")
    assert public_labels() == first
    owner.act(again, "publish")
    assert "already public as “First Name”" in staff.page(again)
    staff.act(again, "approve")
    assert public_labels() == second
    owner.act(again, "withdraw")
    assert public_labels() == first
    owner.act(published, "withdraw")
    assert public_labels() == []


def test_transcripts_under_another_model_are_pointed_out_to_staff_alone(owner, staff):
    original = owner.submit().runs.get()
    copier = Person("copier")
    copy = copier.submit(as_file(run_bytes("scripted-copy")))
    copier.act(copy, "publish")
    for page in (staff.page(copy), staff.browser.get(QUEUE).text):
        assert "of these transcripts are also under another model" in page
        assert f'href="{original.get_absolute_url()}"' in page
    assert "another model" not in copier.page(copy)


def test_the_queue_shows_findings_marks_speakers_and_logs_decisions(owner, staff):
    submission = owner.submit(
        as_file(run_bytes().replace(b'"max_steps": 200', b'"max_steps": null')), organisation="Lab"
    )
    unasked = owner.submit(model_name="Kept Back")
    owner.act(submission, "publish")
    queue = staff.browser.get(QUEUE).text
    assert "settings_unknown" in queue
    assert f"{QUEUE}{unasked.pk}/" not in queue

    chosen = {"_selected_action": submission.pk, "seen": re.search(r'name="seen" value="(.+?)"', queue)[1], "index": 0}
    staff.browser.post(QUEUE, chosen | {"action": "vouch"})
    assert "owner, not known to speak for Lab" in queue
    assert "speaks for Lab" in owner.page(submission)
    staff.browser.post(QUEUE, chosen | {"action": "approve", "note": "Read in full."})
    assert public_labels() == [("scripted-agent", "Lab", "scripted-agent")]
    assert "Read in full." in staff.browser.get("/admin/leaderboard/decision/").text
    assert "Read in full." in staff.browser.get(f"{QUEUE}{submission.pk}/change/").text
