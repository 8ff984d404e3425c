"""A vendor's claims get their verdicts, on the real server and worker. The models are made up."""

import pytest
from playwright.sync_api import expect

from tests import scripted
from tests.browser.steps import serious_violations, sign_in
from tests.processes import Site

VENDOR = "Quill Labs"


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with Site(tmp_path_factory.mktemp("home")) as site:
        site.serve_uploads().add_user("reviewer", admin=True)
        site.add_user("vendor")
        yield site


@pytest.fixture
def staff(served, browser):
    with browser.new_context() as context:
        page = context.new_page()
        sign_in(page, served, "reviewer")
        yield page


def propose(page, site, model, figure):
    page.goto(f"{site.url}/claims/")
    page.get_by_role("link", name="Propose a claim").click()
    fields = {"Model name": model, "Vendor": VENDOR, "Domain": "airline", "pass^1, in %": figure, "Source": "Launch"}
    for label, value in fields.items():
        page.get_by_label(label, exact=True).fill(value)
    page.get_by_role("button", name="Propose").click()
    expect(page.get_by_text("awaits approval")).to_be_visible()
    return page.url


def submit(page, site, file):
    page.goto(f"{site.url}/submit/")
    page.get_by_label("Organisation").fill(VENDOR)
    page.set_input_files("[name=file]", file)
    page.get_by_role("button", name="Upload and verify").click()
    page.get_by_role("button", name="Ask to publish").click()
    expect(page.get_by_text("It waits for staff")).to_be_visible()


def review(staff, site, action):
    staff.goto(f"{site.url}/admin/leaderboard/submission/")
    staff.check("[name=_selected_action]")
    staff.select_option("[name=action]", action)
    staff.get_by_role("button", name="Go").click()
    staff.wait_for_selector(".messagelist")


@pytest.mark.parametrize(
    ("model", "figure", "verdict", "gap"),
    [("Quill 1", "80.0", "confirmed", "+0.0"), ("Quill 2", "94.0", "contradicted", "−14.0")],
)
def test_a_vendors_transcripts_decide_its_claim(served, page, staff, tmp_path, model, figure, verdict, gap):
    sign_in(page, served, "vendor")
    claim = propose(page, served, model, figure)
    staff.goto(claim)
    staff.get_by_role("button", name="Approve").click()
    expect(staff.get_by_role("heading", name="Badge")).to_be_visible()
    expect(staff.locator("#verdict")).to_contain_text("unverified")

    run = scripted.whole_run(split="base", fails=lambda index, trial: index < 10, model=model.replace(" ", "-").lower())
    submit(page, served, scripted.write(tmp_path / "run.json", run))
    page.goto(claim)
    page.get_by_role("button", name="Attach").click()
    expect(page.get_by_text("It is private, and counts once it is published")).to_be_visible()
    expect(page.locator("#verdict")).to_contain_text("unverified")

    review(staff, served, "vouch")
    review(staff, served, "approve")
    page.get_by_role("button", name="Sign out").click()
    page.goto(f"{served.url}/claims/")
    row = page.get_by_role("region", name="Claimed against measured").get_by_role("row").filter(has_text=model)
    expect(row.locator("td[data-label=Gap]")).to_have_text(gap)
    row.get_by_role("link", name=model).click()
    expect(page.locator("#verdict")).to_contain_text(verdict)
    expect(page.locator(".answer")).to_contain_text("its own transcripts give")
    assert f">{verdict}</text>" in page.request.get(f"{claim}badge.svg").text()
    assert serious_violations(page) == []

    page.get_by_role("link", name="Its own transcripts").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the run").click()
    assert '"status":"verified"' in served.run("verify", "--json", download.value.path()).stdout.replace(" ", "")


def test_a_reader_sees_the_gaps_on_a_first_start(served, page):
    page.goto(f"{served.url}/claims/?domain=telecom")
    expect(page.locator(".answer")).to_contain_text("98.7% for GPT-5.2 on telecom. Sierra measured 89.7%")
    expect(page.locator(".chart[data-drawn] .y2tick")).to_have_text(["−9.0", "−5.9", "−0.9"])
    assert serious_violations(page) == []
    page.set_viewport_size({"width": 390, "height": 800})
    page.get_by_role("link", name="98.2% for Claude Opus 4.5").click()
    expect(page.locator(".figures b")).to_have_text(["98.2%", "92.3%", "−5.9"])
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_a_phone_shows_each_claims_whole_name_verdict_and_measurer(served, page):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(f"{served.url}/?domain=telecom")
    table = page.get_by_role("region", name="Claims on this board")
    cut_off = (
        "cells => cells.filter(c => c.scrollWidth > c.clientWidth || c.getBoundingClientRect().right > 390).length"
    )
    assert table.locator("tbody :is(th, td)").evaluate_all(cut_off) == 0
    row = table.locator("tr", has_text="Claude Opus 4.5")
    for words in "unverified", "Sierra", "Anthropic":
        expect(row.get_by_text(words)).to_be_visible()
    assert serious_violations(page) == []
