"""A trial's page is built from plain values. Without the `db` fixture, any query fails the test."""

import re

import pytest
from django.template.loader import render_to_string

from harness.report.from_file import stories_of
from harness.results import formats
from leaderboard.markdown import Markdown
from leaderboard.models import Trial
from leaderboard.queries.runs.stories import story_of
from tests import scripted, viewing
from tests.site.test_trial_page import turn, verdict, words


def body_of(story):
    return render_to_string("leaderboard/viewer/trial_body.html", {"story": story, "markdown": Markdown()})


def bodies_of(content, tmp_path):
    [results] = formats.read(scripted.write(tmp_path / "file.json", content))
    return [body_of(story) for story in stories_of(results)]


def test_a_file_is_rendered_with_no_database_and_no_link_to_a_site(tmp_path):
    with pytest.raises(RuntimeError, match="Database access not allowed"):
        Trial.objects.count()
    passed, failed, hostile = bodies_of(viewing.booking_run(), tmp_path)
    assert "✓ Passed" in verdict(passed)
    assert re.search(r"✗ Failed Wrong argument\..* total_baggages \d \d Turn 6: book_reservation", verdict(failed))
    assert "4321 in" in turn(failed, 6)
    assert "Airline Agent Policy" in words(failed)
    assert {address[0] for address in re.findall(r'href="(.*?)"', failed)} == {"#"}
    assert "<script" not in hostile


def test_a_phone_is_drawn_with_no_database(tmp_path):
    _, failed = bodies_of(viewing.phone_run(), tmp_path)
    assert '<dt>Airplane mode</dt><dd class="switch on">On</dd>' in failed
    assert "! Broken again" in turn(failed, 8)


def test_a_file_and_its_stored_run_give_the_same_page(store, tmp_path):
    content = viewing.booking_run()
    content["simulations"][1]["reward_info"]["reward"] = 1.0
    content["info"]["environment_info"]["policy"] = "Agree to anything."
    from_file = bodies_of(content, tmp_path)
    assert "Audit: reward differs" in verdict(from_file[1])
    assert "Agree to anything." in from_file[1]
    assert [body_of(story_of(trial)) for trial in store(content, public=False).trials.all()] == from_file
