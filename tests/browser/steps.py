from axe_playwright_python.sync_playwright import Axe

from tests.processes import PASSWORD


def sign_in(page, site, name):
    page.goto(f"{site.url}/accounts/login/")
    page.fill("[name=username]", name)
    page.fill("[name=password]", PASSWORD)
    page.press("[name=password]", "Enter")
    page.get_by_role("button", name="Sign out").wait_for()


def serious_violations(page):
    found = Axe().run(page).response["violations"]
    serious = [each for each in found if each["impact"] in ("serious", "critical")]
    return [(each["id"], [node["html"][:200] for node in each["nodes"][:3]]) for each in serious]
