"""A plug-in domain whose replay a test can hold up, so that a verification is under way for as long as it needs."""

import json
import os
import time
from pathlib import Path

from domains.domain import Domain
from domains.tasks import decode_tasks
from domains.toolkit import Toolkit, read
from tests import scripted

TASKS, TRIALS = 40, 600


class Gate(Toolkit):
    @read
    def walk_through(self, ticket: int) -> str:
        if Path(os.environ.get("TURNSTILE_HELD", "/absent")).exists():
            time.sleep(1)
        return f"Ticket {ticket} is through."


class Turnstile(Domain):
    name = "turnstile"
    agent_tools = Gate

    def load_database(self):
        return {}

    def load_tasks(self):
        task = {"user_scenario": {"instructions": "Walk through."}, "evaluation_criteria": {"actions": []}}
        return decode_tasks(json.dumps([task | {"id": str(number)} for number in range(TASKS)]).encode())

    def policy(self, solo=False):
        return "Let them through."


DOMAIN = Turnstile()


class HeldRun:
    """A results file that a site with these `variables` verifies at one trial a second, until it is released."""

    def __init__(self, folder):
        installed, self._held = folder / "turnstile-1.dist-info", folder / "held"
        installed.mkdir()
        (installed / "METADATA").write_text("Name: turnstile\nVersion: 1\n")
        (installed / "entry_points.txt").write_text(f"[tauboard.domains]\nturnstile = {__name__}:DOMAIN\n")
        self._held.touch()
        self.variables = {"PYTHONPATH": str(folder), "TURNSTILE_HELD": str(self._held)}
        self.content = json.dumps(scripted.results(DOMAIN, list(map(_trial, range(TRIALS))))).encode()

    def release(self):
        self._held.unlink()


def _trial(ticket):
    call = ("assistant", "walk_through", {"ticket": ticket})
    return scripted.simulation(DOMAIN, DOMAIN.tasks[str(ticket % TASKS)], [call], trial=ticket // TASKS)
