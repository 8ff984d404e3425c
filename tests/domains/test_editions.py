"""An edition's rules come from its domain, whatever the edition is called, and a plug-in's tools are its own."""

import pytest

from domains import registry
from domains.domain import Domain
from domains.environment import Environment
from domains.rules import RULES_2024, EditionRules
from domains.tasks import Action, Criteria, Task
from domains.toolkit import Toolkit, read, setup, write
from harness.audit import fingerprints
from harness.audit.auditor import audit
from harness.live.plan import RunPlan
from harness.live.specs import SpecError
from harness.results import formats
from tests import scripted


class Switches(Toolkit):
    @read
    def look(self):
        return "plain"

    @write
    def light(self):
        self.db.edit("lamps", "a")["lit"] = True

    @setup
    def unplug(self):
        return "unplugged"


class Lamps(Domain):
    name = "lamps"
    edition = "2024"
    agent_tools = Switches

    def load_database(self):
        return {"lamps": {"a": {"lit": False}}}

    def load_tasks(self):
        return [Task(id=key, evaluation_criteria=Criteria(actions=[Action(name="light")])) for key in "abc"]

    def policy(self, solo=False):
        return "Light the lamp."


LAMPS = Lamps()


@pytest.fixture
def lamps(tmp_path, monkeypatch):
    (info := tmp_path / "lamps-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: lamps\nVersion: 1\n")
    (info / "entry_points.txt").write_text(f"[tauboard.domains]\nlamps = {__name__}:LAMPS\n")
    monkeypatch.syspath_prepend(tmp_path)
    return registry.get("lamps")


@pytest.fixture
def results(lamps, tmp_path):
    run = scripted.results(lamps, [scripted.simulation(lamps, task) for task in lamps.tasks.values()])
    [results] = formats.read(scripted.write(tmp_path / "run.json", run))
    return results


def test_a_plug_in_whose_edition_is_called_2024_is_verified_and_can_be_run(results):
    report = audit(results)
    assert (report.status, report.edition, report.pass_k) == ("verified", "2024", {1: 1.0})
    assert [task.id for task in RunPlan(domain_name="lamps").tasks] == ["a", "b", "c"]


def test_the_original_edition_says_which_have_other_modes():
    with pytest.raises(SpecError, match=r"The 2024 edition has no no-user mode\. Choose 2025 or 2026\."):
        str(RunPlan(domain_name="airline", edition="2024", agent="llm_agent_solo"))


def test_a_second_audit_neither_hashes_a_plug_ins_tasks_nor_scans_packages(results, monkeypatch):
    audit(results)
    monkeypatch.setattr(fingerprints, "task_print", lambda task: pytest.fail("hashed again"))
    monkeypatch.setattr("importlib.metadata.entry_points", lambda group: pytest.fail("scanned again"))
    assert audit(results).status == "verified"


@pytest.mark.parametrize(
    ("said", "is_opening", "ends_now", "ended_in_2024"),
    [
        ("Bye. ###STOP###", False, True, True),
        ("Bye. ###STOP###", True, True, False),
        ("###TRANSFER###", False, True, False),
        ("###OUT-OF-SCOPE###", False, True, False),
        ("Stop.", False, False, False),
    ],
)
def test_how_the_user_ends_a_trial(said, is_opening, ends_now, ended_in_2024):
    ends = [rules.user_ends(said, is_opening=is_opening) for rules in (EditionRules(), RULES_2024)]
    assert ends == [ends_now, ended_in_2024]


class Dimmed(Switches):
    def look(self):
        return "dim"

    def unplug(self):
        return "pulled"


class Tinted:
    def look(self):
        return "tinted"


class Unchanged(Switches):
    pass


@pytest.mark.parametrize(
    ("bases", "seen"), [((Dimmed,), "dim"), ((Tinted, Switches), "tinted"), ((Unchanged, Dimmed), "dim")]
)
def test_an_override_is_the_tool_without_repeating_its_decorator(bases, seen):
    domain = Lamps()
    domain.agent_tools = type("Kit", bases, {})
    assert Environment(domain).call("assistant", "look", {}).output == seen
    assert {name: tool.kind for name, tool in domain.agent_tools.tools.items()} == {"look": "read", "light": "write"}
