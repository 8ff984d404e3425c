"""Reports are opened from the disk. Without the `db` fixture, any query fails the test."""

import pytest
from django.core.management import CommandError, call_command
from playwright.sync_api import expect

from tests import scripted, viewing
from tests.browser.steps import serious_violations
from tests.browser.test_viewer import at_turn


def report(folder, content, *arguments):
    call_command("report", scripted.write(folder / "run.json", content), "-o", folder / "run.html", *arguments)
    return folder / "run.html"


def test_a_run_is_read_from_one_file(page, tmp_path):
    address, requests = report(tmp_path, viewing.booking_run()).as_uri(), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(address)
    expect(page.locator(".scores")).to_contain_text("33.3%")
    assert serious_violations(page) == []
    page.locator(".ranked a[title$='trial 1']").click()
    expect(page.locator(".differences").get_by_text("total_baggages")).to_be_in_viewport()
    page.keyboard.press("w")
    at_turn(page, 6)
    assert "reservations HATHAT" in page.locator(".this-turn").inner_text()
    page.keyboard.press("n")
    expect(page.locator("#turn-4")).to_contain_text("<script>alert(1)</script>")
    expect(page.get_by_role("link", name="Next failure")).to_be_hidden()
    page.keyboard.press("ArrowRight")
    at_turn(page, 1)
    page.go_back()
    at_turn(page, 6)
    assert (page.url, requests) == (f"{address}?trial=1#turn-6", [address])
    page.reload()
    at_turn(page, 6)
    page.get_by_role("link", name="Policy", exact=True).click()
    expect(page.get_by_text("Airline Agent Policy")).to_be_visible()
    page.get_by_role("link", name="Summary").click()
    expect(page.locator("tbody tr")).to_have_count(3)


def test_one_trial_opens_at_once_with_its_phone(page, tmp_path):
    content = viewing.phone_run()
    file = report(tmp_path, content | {"simulations": content["simulations"][1:]}, "--task", viewing.PHONE_TASK)
    page.goto(f"{file.as_uri()}#turn-8")
    expect(page.locator(".handset .actor:visible")).to_have_text("User, turn 8: toggle_airplane_mode")
    assert file.stat().st_size < 300_000


def test_a_mistake_writes_nothing(tmp_path):
    with pytest.raises(CommandError, match=r"no trial of task 7\. Its tasks are 20"):
        report(tmp_path, viewing.booking_run(), "--task", "7")
    with pytest.raises(CommandError, match="would replace the results file"):
        call_command("report", tmp_path / "run.json", "-o", tmp_path / "run.json")
    assert [each.name for each in tmp_path.iterdir()] == ["run.json"]
