import subprocess

from playwright.sync_api import expect

from tests.browser.steps import serious_violations, sign_in
from tests.processes import MANAGE, PASSWORD
from tests.provider import Provider, says

AGENT = """
def agent(episode):
    episode.call("transfer_to_human_agents", summary="A scripted agent passes everything on.")
    episode.say("You are being transferred.")
"""


def customer(request):
    """It speaks of its own scenario, as a real one does, or the run would be doubtful."""
    scenario = request["messages"][0]["content"].rpartition("Reason for call:")[2]
    return says("###STOP###" if len(request["messages"]) > 2 else " ".join(reversed(scenario.split()[:40])))


def test_a_request_is_granted_played_and_witnessed_on_the_board(site, page, tmp_path):
    site.serve().shell(
        f"User.objects.create_superuser('admin', '', {PASSWORD!r}); User.objects.create_user('ada', '', {PASSWORD!r})"
    )
    sign_in(page, site, "ada")
    page.goto(f"{site.url}/submit/")
    page.get_by_role("link", name="have your agent play here").click()
    page.select_option("#id_board", "airline/2025/base")
    page.fill("#id_trials", "1")
    page.fill("#id_agent_name", "Scripted scaffold")
    page.get_by_role("button", name="Ask for a hosted run").click()
    expect(page.get_by_text("waiting for staff")).to_be_visible()
    assert serious_violations(page) == []
    page.get_by_role("button", name="Sign out").click()

    with Provider(customer) as provider:
        sign_in(page, site, "admin")
        page.goto(f"{site.url}/admin/leaderboard/endpoint/add/")
        fields = {"name": "user", "litellm_name": "openai/user", "base_url": provider.url}
        for name, value in (fields | {"input_price": "1", "output_price": "2"}).items():
            page.fill(f"#id_{name}", value)
        page.click("[name=_save]")
        page.goto(f"{site.url}/review/")
        page.get_by_role("link", name="Estimate and grant").click()
        page.select_option("#id_user_model", label="user")
        page.fill("#id_budget", "5")
        page.press("#id_budget", "Enter")
        expect(page.get_by_role("heading", name="Estimate: about $")).to_be_visible()
        page.get_by_role("button", name="Confirm and start").click()
        expect(page.get_by_text("0 of 50 episodes over")).to_be_visible()
        assert provider.requests == []
        page.get_by_role("button", name="Sign out").click()

        sign_in(page, site, "ada")
        page.goto(f"{site.url}/accounts/")
        page.get_by_role("button", name="Create token").click()
        token = page.locator("#new-token").inner_text()
        page.get_by_role("link", name="Hosted runs").click()
        page.get_by_role("link", name="Scripted scaffold").click()
        assert serious_violations(page) == []
        address = page.get_by_text("tauboard play").inner_text().split()[2]
        (tmp_path / "mine.py").write_text(AGENT)
        command = [*MANAGE, "play", address, "--agent=mine:agent", "--max-concurrency=25"]
        played = subprocess.run(command, cwd=tmp_path, env=site.environment | {"TAUBOARD_TOKEN": token})
        assert played.returncode == 0

    # The page was left open, and follows the run to its score.
    expect(page.locator(".title")).to_contain_text("witnessed, 1 start")
    page.get_by_role("button", name="Sign out").click()
    page.goto(f"{site.url}/?domain=airline&edition=2025")
    page.get_by_role("link", name="Custom agents").first.click()
    row = page.get_by_role("row", name="Scripted scaffold")
    expect(row).to_contain_text("witnessed")
    expect(row).to_contain_text("38.0")
