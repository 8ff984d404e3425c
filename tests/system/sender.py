import requests

from tests.processes import wait_for


class Sender:
    """An account that uses a served site's API."""

    def __init__(self, site, name="sender"):
        # One process, and no password to hash.
        token = site.shell(
            f"User.objects.create_user({name!r}, '{name}@example.org'); "
            f"from django.core.management import call_command; call_command('create_token', {name!r})"
        )
        self.url = site.url
        self.headers = {"Authorization": f"Token {token}"}

    def get(self, path):
        response = requests.get(f"{self.url}/api/v1/{path}", headers=self.headers)
        response.raise_for_status()
        return response.json()

    def post(self, content):
        return requests.post(
            f"{self.url}/api/v1/submissions/", files={"file": ("run.json", content)}, headers=self.headers
        )

    def send(self, content):
        response = self.post(content)
        assert response.status_code == 201, response.text
        return response.json()["id"]

    def file_of(self, submission):
        return self.get(f"submissions/{submission}/")["files"][0]

    def wait_until_under_way(self, submission):
        file = wait_for(lambda: (file := self.file_of(submission))["trials_done"] and file)
        assert file["state"] == "waiting"

    def outcome(self, submission):
        """Its final state, and each run's status and pass^1."""
        wait_for(lambda: self.file_of(submission)["state"] != "waiting", 180)
        found = self.get(f"submissions/{submission}/")
        return found["state"], [(run["status"], run["pass_k"]["1"]) for run in found["runs"]]


def is_healthy(site):
    return requests.get(f"{site.url}/health/").ok


def uploaded_counts(site):
    """Runs, trials and transcripts."""
    counts = (
        "Run.objects.filter(origin='upload').count(), Trial.objects.filter(run__origin='upload').count(), "
        "Transcript.objects.filter(trial__run__origin='upload').count()"
    )
    return [int(each) for each in site.shell(f"print({counts})").split()]
