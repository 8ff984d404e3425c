"""From an empty site to a ranked run, on the real server and worker."""

import json
import re

import pytest
from playwright.sync_api import expect

from domains import registry
from tests import scripted
from tests.browser.steps import serious_violations, sign_in
from tests.processes import PASSWORD, Site, wait_for
from tests.site.sending import OFFICIAL, run_bytes


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with Site(tmp_path_factory.mktemp("home")) as site:
        site.serve_uploads().add_user("reviewer", admin=True)
        yield site


def run_with_a_wrong_argument():
    """Task 22 asks for 3 bags, and the script books 2. The other 19 tasks pass."""
    domain = registry.get("airline", "2025")
    calls = scripted.actions_of(domain.tasks["22"])
    [arguments] = [arguments for _, name, arguments in calls if name == "update_reservation_baggages"]
    arguments["total_baggages"] = 2
    content = scripted.whole_run()
    wrong = scripted.simulation(domain, domain.tasks["22"], calls, reward=0.0)
    content["simulations"] = [wrong if each["task_id"] == "22" else each for each in content["simulations"]]
    return content


def create_account(page, name):
    page.fill("[name=username]", name)
    page.fill("[name=password1]", PASSWORD)
    page.fill("[name=password2]", PASSWORD)
    page.get_by_role("button", name="Create").click()


def drop(page, files):
    transfer = page.evaluate_handle(
        """files => {
          const transfer = new DataTransfer();
          for (const [name, text] of Object.entries(files)) transfer.items.add(new File([text], name));
          return transfer;
        }""",
        files,
    )
    page.dispatch_event(".drop", "drop", {"dataTransfer": transfer})


def test_the_first_admin_uploads_a_run_sees_it_ranked_and_finds_the_wrong_field(site, page, tmp_path):
    # The worker starts late, so that the page is certain to be seen waiting for it.
    site.serve("--no-worker")
    page.goto(wait_for(lambda: re.search(r"one-time link: (\S+)\n", site.log.read_text()))[1])
    create_account(page, "first")
    page.get_by_label("Site").get_by_role("link", name="Submit").click()
    page.set_input_files("[name=file]", scripted.write(tmp_path / "airline.json", run_with_a_wrong_argument()))
    page.get_by_role("button", name="Upload and verify").click()
    expect(page.get_by_role("progressbar", name="Verification")).to_be_visible()
    expect(page.get_by_text("No worker is running")).to_be_visible()

    site.start("worker", "--queue=small-uploads")
    report = page.locator(".report")
    expect(report.locator(".badge")).to_have_text("✓ verified")
    expect(report.locator(".scores")).to_have_text("pass^1 95.0%")
    page.get_by_role("button", name="Publish").click()
    expect(page.get_by_text("It is public")).to_be_visible()

    page.get_by_role("button", name="Sign out").click()
    row = page.get_by_role("row").filter(has_text=scripted.MODEL).first
    expect(row).to_contain_text("95.0")
    expect(row.locator("> *").first).to_have_text("1")
    row.locator("a[href^='/runs/']").first.click()
    page.locator("table.trials tbody tr").filter(has_text="total_baggages").locator("a[href^='/trials/']").first.click()
    difference = page.get_by_label("Verdict").get_by_role("row").filter(has_text="total_baggages")
    expect(difference.locator(".expected")).to_have_text("3")
    expect(difference.locator(".actual")).to_have_text("2")


def test_a_newcomer_goes_from_sign_up_to_a_published_run(served, page, browser):
    page.goto(f"{served.url}/submit/")
    page.get_by_role("link", name="Create an account").click()
    # The files are dropped before the form's script has loaded.
    held = []
    page.route("**/submit.js", lambda route: held.append(route), times=1)
    create_account(page, "newcomer")
    page.get_by_label("Organisation").fill("Typed Lab")
    drop(page, {"run.json": run_bytes().decode(), "stray.txt": "x", "submission.json": json.dumps(OFFICIAL)})
    wait_for(lambda: page.evaluate("true") and held)[0].continue_()
    expect(page.get_by_label("Model", exact=True)).to_have_value("Scripted Official")
    page.get_by_label("Notes").fill("Typed over.")
    page.get_by_role("button", name="Remove submission.json").click()
    for label, value in [("Model", ""), ("airline pass^1", ""), ("Notes", "Typed over.")]:
        expect(page.get_by_label(label, exact=True)).to_have_value(value)
    drop(page, {"submission.json": json.dumps(OFFICIAL)})
    expect(page.get_by_label("Model", exact=True)).to_have_value("Scripted Official")
    expect(page.get_by_label("airline pass^1")).to_have_value("75")
    expect(page.get_by_label("Organisation")).to_have_value("Typed Lab")
    page.get_by_role("button", name="Remove stray.txt").click()
    assert serious_violations(page) == []

    page.get_by_label("Links").fill("no address")
    page.get_by_role("button", name="Upload and verify").click()
    expect(page.get_by_role("alert")).to_contain_text("Links: no is not an http or https address")
    page.get_by_label("Links").fill("https://example.org/paper")
    page.get_by_role("button", name="Upload and verify").click()
    page.get_by_role("button", name="Ask to publish").click()
    expect(page.get_by_text("It waits for staff")).to_be_visible()
    expect(page.locator(".files code")).to_have_text(["run.json"])
    expect(page.get_by_role("listitem").filter(has_text="airline: pass^1 75.0%")).to_contain_text("confirmed")
    assert serious_violations(page) == []

    with browser.new_context() as public, browser.new_context() as staff:
        run = served.url + page.locator(".report h3 a").get_attribute("href")
        assert public.request.get(run).status == 404
        admin = staff.new_page()
        sign_in(admin, served, "reviewer")
        admin.goto(f"{served.url}/admin/leaderboard/submission/")
        expect(admin.get_by_text("The file names the model “scripted-agent”")).to_be_visible()
        admin.get_by_role("checkbox", name="Scripted Official").check()
        admin.select_option("[name=action]", "approve")
        admin.get_by_role("button", name="Go").click()
        expect(admin.get_by_text("Scripted Official is published.")).to_be_visible()
        assert "Scripted Official" in public.request.get(run).text()

        page.reload()
        page.get_by_role("button", name="Withdraw").click()
        expect(page.get_by_text("Withdrawn by newcomer")).to_be_visible()
        assert public.request.get(run).status == 404


def test_the_form_works_without_javascript(served, browser, tmp_path):
    with browser.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        sign_in(page, served, "reviewer")
        page.goto(f"{served.url}/submit/")
        page.set_input_files("[name=file]", scripted.write(tmp_path / "list.json", ["milk", "eggs"]))
        page.get_by_role("button", name="Upload and verify").click()
        expect(page.locator(".files .badge")).to_have_text("refused")


def test_the_api_page_makes_calls_with_nothing_from_elsewhere(served, page):
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(f"{served.url}/api/v1/docs/")
    operation = page.locator("#operations-submissions-submissions_list")
    operation.locator(".opblock-summary-control").click()
    operation.get_by_role("button", name="Execute").click()
    expect(operation.locator(".live-responses-table tbody .response-col_status")).to_have_text("200")
    assert [url for url in asked if not url.startswith((served.url, "data:", "blob:"))] == []
