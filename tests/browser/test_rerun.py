from playwright.sync_api import expect

from domains import registry
from tests import scripted
from tests.browser.steps import serious_violations, sign_in
from tests.provider import Gate, Provider, Solver


def test_an_admin_reruns_an_upload(site, page, tmp_path):
    gate = Gate(Solver(registry.get("airline", "2025").tasks.values()), after=70)
    site.environment["SCRIPTED_KEY"] = "scripted-key"
    site.serve().add_user("admin", admin=True)
    sign_in(page, site, "admin")
    page.goto(f"{site.url}/submit/")
    page.set_input_files("input[type=file]", scripted.write(tmp_path / "run.json", scripted.whole_run()))
    page.locator("main form button.primary").click()
    expect(page.locator("main .badge.verified").first).to_be_visible()

    with Provider(gate) as provider:
        for role in ("agent", "user"):
            page.goto(f"{site.url}/admin/leaderboard/endpoint/add/")
            fields = {"name": role, "litellm_name": f"openai/{role}", "base_url": provider.url}
            for name, value in (
                fields | {"key_variable": "SCRIPTED_KEY", "input_price": "1", "output_price": "2"}
            ).items():
                page.fill(f"#id_{name}", value)
            page.click("[name=_save]")
        page.goto(f"{site.url}/admin/leaderboard/run/?q=scripted-agent")
        page.check(".action-select")
        page.select_option("[name=action]", label="Rerun")
        page.get_by_role("button", name="Go").click()
        page.select_option("#id_agent_model", label="agent")
        page.select_option("#id_user_model", label="user")
        page.fill("#id_declaration", "The script answers to both names.")
        page.fill("#id_budget", "5")
        page.press("#id_budget", "Enter")
        expect(page.get_by_role("heading", name="Estimate: about $")).to_be_visible()
        assert provider.requests == []
        page.get_by_role("button", name="Confirm and start").click()

        expect(page.get_by_role("region", name="Latest trials").get_by_text("passed").first).to_be_visible()
        assert serious_violations(page) == []
        gate.opened.set()
        expect(page.locator("#jobs").get_by_text("✓ reproduced")).to_be_visible()

    assert provider.keys == {"scripted-key"}
    page.locator("#jobs").get_by_role("link", name="scripted-agent on airline").click()
    expect(page.locator("#jobs")).to_contain_text("It scored 100.0% against 100.0%: a gap of +0.0 points")
