import re

import pytest
from playwright.sync_api import expect

from tests import scripted, viewing
from tests.browser.steps import serious_violations
from tests.processes import Site


@pytest.fixture(scope="module")
def served(tmp_path_factory, chromium):
    folder = tmp_path_factory.mktemp("viewer")
    files = [scripted.write(folder / f"{run.__name__}.json", run()) for run in (viewing.booking_run, viewing.phone_run)]
    with Site(folder / "home") as site:
        site.run("import_results", *files)
        site.load_baselines(most_tasks=0)
        yield site.serve("--no-worker").url


# Imported first, the booking run is run 1 with trials 1 to 3, and the phone run has trials 4 and 5.
PASSED, EXTRA_BAG, NO_BOOKING, BROKEN_AGAIN = "/trials/1/", "/trials/2/", "/trials/3/", "/trials/5/"


def at_turn(page, number):
    expect(page.locator(".turn[aria-current]")).to_have_id(f"turn-{number}")


def test_stepping_moves_the_state_and_makes_no_request(page, served):
    page.goto(served + EXTRA_BAG, wait_until="networkidle")
    requests = []
    page.on("request", lambda request: requests.append(request.url) if request.resource_type != "other" else None)
    expect(page.locator(".differences").get_by_text("total_baggages")).to_be_in_viewport()
    for key in ("ArrowRight", "ArrowRight", "ArrowRight", "ArrowLeft"):
        page.keyboard.press(key)
    at_turn(page, 2)
    assert "HATHAT" not in page.locator(".so-far").inner_text()
    page.get_by_role("button", name="Next error").click()
    at_turn(page, 4)
    page.keyboard.press("w")
    at_turn(page, 6)
    assert "reservations HATHAT" in page.locator(".this-turn").inner_text()
    assert '"total_baggages"' in page.locator(".whole").first.inner_text()
    page.keyboard.press("ArrowRight")
    assert "HATHAT" not in page.locator(".this-turn").inner_text()
    assert "HATHAT" in page.locator(".so-far").inner_text()
    page.get_by_role("slider").fill("4")
    at_turn(page, 6)
    page.get_by_role("button", name="Play").click()
    at_turn(page, 9)
    expect(page.get_by_role("button", name="Play")).to_be_visible()
    assert page.url.endswith("#turn-9")
    assert requests == []


def test_links_lead_to_turns_results_and_actions(page, served):
    page.goto(f"{served}{EXTRA_BAG}#turn-5")
    at_turn(page, 4)
    expect(page.locator("#turn-5")).to_be_in_viewport()
    page.locator(".differences").get_by_role("link", name="Turn 6").click()
    at_turn(page, 6)
    page.go_back()
    at_turn(page, 4)
    page.keyboard.press("n")
    expect(page).to_have_url(served + NO_BOOKING)
    page.get_by_role("link", name="See the expected action").click()
    expect(page.locator("#action-0")).to_be_in_viewport()
    page.get_by_role("link", name="Policy", exact=True).click()
    expect(page.get_by_text("Airline Agent Policy")).to_be_visible()
    expect(page.locator("#turn-4")).to_contain_text("<script>alert(1)</script>")


def test_the_phone_and_its_faults_follow_the_turns(page, served):
    page.goto(served + BROKEN_AGAIN)
    airplane = page.locator(".phone:visible .readings > div", has_text="Airplane mode").locator("dd")
    fault = page.locator(".dual .faults li:visible", has_text="Airplane mode")
    for turn, setting, state in ((2, "Off", "fixed"), (4, "Off", "fixed"), (6, "Off", "fixed"), (8, "On", "broken")):
        page.keyboard.press("w")
        at_turn(page, turn)
        expect(airplane).to_have_text(setting)
        expect(fault).to_have_class(state)
    expect(page.locator(".handset .actor:visible")).to_have_text("User, turn 8: toggle_airplane_mode")
    expect(page.locator(".carrier .actor:visible")).to_have_text("Agent, turn 4: refuel_data")
    page.get_by_role("slider").fill("0")
    expect(fault).to_have_class("present")


def test_each_side_sees_only_its_own(page, served):
    def turns():
        return [int(turn.get_attribute("data-turn")) for turn in page.locator(".turn:visible").all()]

    page.goto(served + BROKEN_AGAIN)
    page.get_by_label("Whose view").select_option("agent")
    assert turns() == [0, 1, 4, 10]
    expect(page.locator(".phone:visible")).to_have_count(0)
    page.get_by_label("Whose view").focus()
    for _ in range(3):
        page.keyboard.press("ArrowRight")
    at_turn(page, 10)
    state = page.locator("#state").inner_text()
    assert ("lines L1002" in state, "phone device" in state, "Airplane" in state) == (True, False, False)
    page.get_by_label("Whose view").select_option("user")
    page.reload()
    assert turns() == [0, 1, 2, 6, 8, 10, 11]
    expect(page.locator(".phone:visible")).to_have_count(1)
    state = page.locator("#state").inner_text()
    assert ("lines L1002" in state, "phone device" in state) == (False, True)
    page.get_by_role("link", name="Policy", exact=True).click()
    page.reload()
    at_turn(page, 10)
    expect(page.locator("#policy")).to_be_visible()


def test_a_comparison_opens_at_the_first_divergence(page, served):
    page.set_viewport_size({"width": 1100, "height": 420})
    page.goto(f"{served}{EXTRA_BAG}compare/1/")
    expect(page.locator("#divergence")).to_be_in_viewport()
    expect(page.locator(".calls:has(#divergence)")).to_contain_text("get_reservation_details")
    page.get_by_role("link", name="End states: 1 field differs").click()
    expect(page.locator("#end-states").get_by_text("total_baggages")).to_be_in_viewport()
    page.goto(served + PASSED)
    page.get_by_role("link", name="All trials of this task").click()
    page.locator(".hits").get_by_role("link", name="Compare").nth(1).click()
    expect(page).to_have_url(re.compile("/trials/1/compare/3/"))


def test_a_hit_opens_at_its_turn(page, served):
    page.goto(served + PASSED)
    page.get_by_role("link", name="Search the run").click()
    page.get_by_role("searchbox").fill("seems wise")
    page.get_by_label("Outcome").select_option("false")
    page.get_by_role("button", name="Search").click()
    expect(page.get_by_role("status")).to_contain_text("1 of 2 trials")
    page.locator(".hits .title").click()
    at_turn(page, 6)
    expect(page.locator("#turn-6 p", has_text="One bag seems wise.")).to_be_visible()
    page.goto(f"{served}{EXTRA_BAG}?q=booked, with a#turn-8")
    assert page.evaluate("[...CSS.highlights.get('hit')].map(String)") == ["Booked, with a"]
    page.set_viewport_size({"width": 1360, "height": 400})
    page.goto(f"{served}{EXTRA_BAG}?q=reservations#turn-3")
    assert 0 < page.evaluate("[...CSS.highlights.get('hit')][0].getBoundingClientRect().top") < 400


def test_it_reads_without_javascript(browser, served):
    with browser.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        page.goto(served + EXTRA_BAG)
        expect(page.locator(".turn:visible")).to_have_count(7)
        expect(page.locator(".player")).to_be_hidden()
        page.locator("#turn-4 summary").click()
        expect(page.locator("#turn-5")).to_be_visible()


@pytest.mark.parametrize(("scheme", "width"), [("light", 1360), ("dark", 390)])
def test_pages_are_accessible_and_fit(page, served, scheme, width):
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": width, "height": 844})
    pages = [f"{EXTRA_BAG}#action-0", f"{BROKEN_AGAIN}#state", f"{EXTRA_BAG}compare/1/", "/search/?run=1&q=help"]
    for address in pages:
        page.goto(served + address)
        assert serious_violations(page) == [], address
        assert page.evaluate("document.documentElement.scrollWidth") <= width, address
