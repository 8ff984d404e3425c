import pytest
from playwright.sync_api import expect

from tests import scripted
from tests.browser.steps import serious_violations
from tests.processes import Site

NAME = "<b>odd & %{y}"
RUNS = [("telecom", "steady"), ("telecom", NAME), ("telecom-workflow", "steady")]
#: With the number of charts on each.
PAGES = {"": 1, "reliability/": 2, "breakdown/": 4, "modes/": 1, "cost/": 1, "tasks/": 1, "overview/": 0, "runs/": 0}


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    for number, (domain, model) in enumerate(RUNS):

        def fails(index, trial, number=number):
            return index < 2 + 3 * number + 4 * trial

        content = scripted.whole_run(domain, "small", trials=2, fails=fails, model=model)
        scripted.write(folder / f"{number}.json", content)
    with Site(tmp_path_factory.mktemp("home"), WEB_CONCURRENCY="2") as site:
        site.serve("--no-worker").run("import_results", folder)
        yield site


def visit(page, site, path):
    page.goto(f"{site.url}/{path}")
    expect(page.locator(".chart:not([data-drawn])")).to_have_count(0)


def test_every_chart_is_drawn_and_every_page_fits_a_phone(page, served):
    page.set_viewport_size({"width": 390, "height": 860})
    ids = "a, b, _ = Run.objects.filter(origin='import').order_by('pk'); print(a.pk, b.pk, a.trials.first().task_id)"
    run, other, task = served.shell(ids).split()
    details = {f"runs/{run}/": 5, f"tasks/{task}/": 0, f"compare/?a={run}&b={other}": 1, "models/steady/": 1}
    for path, charts in (PAGES | details).items():
        visit(page, served, path)
        expect(page.locator(".chart:has(.point, .hm image)")).to_have_count(charts)
        assert page.evaluate("document.documentElement.scrollWidth") == 390, path
        if path in ("", "tasks/", f"runs/{run}/"):
            for scheme in "dark", "light":
                page.emulate_media(color_scheme=scheme)
                assert serious_violations(page) == [], (path, scheme)


def test_names_stay_text_in_charts_whose_colours_follow_the_theme(page, served):
    visit(page, served, "reliability/")
    expect(page.locator(".legendtext").filter(has_text="odd")).to_have_text(NAME)
    line = page.locator(".scatterlayer .js-line").first
    expect(line).to_have_css("stroke", "rgb(36, 85, 195)")
    page.emulate_media(color_scheme="dark")
    expect(line).to_have_css("stroke", "rgb(141, 176, 251)")


def test_a_cell_of_the_heatmap_opens_a_trial(page, served):
    visit(page, served, "tasks/")
    cell = {"position": {"x": 10, "y": 8}, "force": True}
    page.locator(".chart .nsewdrag").hover(**cell)
    expect(page.locator(".hovertext")).to_contain_text("steady: 0% of trials pass")
    page.locator(".chart .nsewdrag").click(**cell)
    page.wait_for_url("**/trials/*/")


def test_filters_and_sorting_are_in_the_address(page, served):
    visit(page, served, "")
    page.get_by_role("link", name="pass^2", exact=True).click()
    page.get_by_label("Model", exact=True).fill("odd")
    page.get_by_role("button", name="Filter").click()
    page.wait_for_url("**q=odd*k=2*")
    expect(page.locator("#ranking tr:has(.rank)")).to_contain_text([f"2 ≈{NAME}65.0"])
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").first.click()
    assert len(download.value.path().read_text().splitlines()) == 2


def test_every_web_process_sees_a_run_come_and_go(page, served):
    def shown():
        return {"odd" in page.request.get(served.url, headers={"Connection": "close"}).text() for _ in range(12)}

    def change(how):
        run = "Run.objects.filter(origin='import').order_by('pk')[1]"
        served.shell(f"from leaderboard.services.runs.publishing import {how}; {how}({run})")

    assert shown() == {True}
    change("unpublish")
    assert shown() == {False}
    change("publish")
    assert shown() == {True}
