"""Sends files as people and scripts do, and does the worker's part in this process."""

import json
from functools import cache

from django.contrib.auth.models import User
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from leaderboard.models import Submission, Upload
from leaderboard.services.site import tokens
from leaderboard.services.submissions import uploads
from tests import scripted
from tests.processes import PASSWORD

OFFICIAL = {
    "model_name": "Scripted Official",
    "model_organization": "Script Makers",
    "submitting_organization": "Script Runners",
    "contact_info": {"email": "someone@example.org"},
    "results": {"airline": {"pass_1": 75.0, "pass_2": None}, "retail": None},
    "references": [{"url": "https://example.org/report"}],
    "methodology": {"user_simulator": "scripted-user", "notes": "One trial a task."},
}


@cache
def run_bytes(model=scripted.MODEL):
    """A run that verifies, and passes 15 of its 20 tasks."""
    return json.dumps(scripted.whole_run(fails=lambda index, trial: index < 5, model=model)).encode()


def as_file(content=None, name="run.json"):
    content = run_bytes() if content is None else content
    return SimpleUploadedFile(name, content if isinstance(content, bytes) else json.dumps(content).encode())


def work():
    while waiting := Upload.objects.filter(state="waiting").first():
        uploads.verify(waiting.pk)


class Person:
    """An account, with a signed-in browser and a script that holds its token."""

    def __init__(self, name, **fields):
        self.user = User.objects.create_user(name, f"{name}@example.org", PASSWORD, **fields)
        self.browser = Client()
        self.browser.force_login(self.user, "django.contrib.auth.backends.ModelBackend")
        self.token = tokens.create(self.user)
        self.script = Client(enforce_csrf_checks=True, headers={"Authorization": f"Token {self.token}"})

    def submit(self, *files, **fields):
        response = self.browser.post("/submit/", {"file": list(files) or as_file(), **fields})
        assert response.status_code == 302, response.text
        work()
        return Submission.objects.get(pk=response.url.split("/")[-2])

    def act(self, submission, action, **fields):
        """Presses a button on the submission's page, and gives the page that follows."""
        submission.refresh_from_db()
        fields = {"action": action, "seen": submission.changed.isoformat()} | fields
        response = self.browser.post(f"/submissions/{submission.pk}/act/", fields, follow=True)
        if Submission.objects.filter(pk=submission.pk).exists():
            submission.refresh_from_db()
        return response

    def page(self, thing):
        return self.browser.get(thing.get_absolute_url()).text
