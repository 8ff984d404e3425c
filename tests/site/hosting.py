"""Hosted runs, granted by the command and played through the API. This process is the worker."""

import json
from datetime import timedelta
from io import StringIO

from django.conf import settings
from django.contrib.auth.models import User
from django.core.management import call_command
from django.db.models import F
from django.test import Client
from django.utils import timezone

from leaderboard.models import HostedRun, Play
from leaderboard.services.hosting import clocks
from leaderboard.services.jobs import concluding, playing, workers
from leaderboard.services.site import tokens
from tests.provider import PRICES


def client_of(name):
    user, _ = User.objects.get_or_create(username=name)
    client = Client(headers={"Authorization": f"Bearer {tokens.create(user)}"})
    client.force_login(user)
    return client


def host(provider, *flags, player="ada"):
    """Grants a run whose user and judge are at the provider, and gives its `Player`."""
    client, printed = client_of(player), StringIO()
    arguments = json.dumps({"api_base": provider.url} | PRICES)
    models = [f"--{role}-llm{end}" for role in ("user", "judge") for end in (f"=openai/{role}", f"-args={arguments}")]
    call_command("host_run", f"--for={player}", *models, *map(str, flags), stdout=printed, stderr=StringIO())
    hosted = HostedRun.objects.first()
    assert printed.getvalue().splitlines()[-1] == f"/runs/{hosted.run_id}/"
    return Player(hosted, client)


class Player:
    def __init__(self, hosted, client):
        self.hosted, self.client, self.api = hosted, client, f"/api/v1/runs/{hosted.run_id}/episodes/"

    @property
    def run(self):
        return HostedRun.objects.get(pk=self.hosted.pk).run

    def listing(self):
        return self.client.get(self.api).json()

    def send(self, method, path, message=None):
        """One request, which does not wait for the worker."""
        body = message if isinstance(message, bytes) else json.dumps(message)
        return self.client.generic(method, f"{self.api}{path}/?wait=0", body, "application/json")

    def answer(self, path, message=None):
        """Sends it, has the worker do its part, and sends it again if it was told to."""
        response = self.send("PUT", path, message)
        self.work()
        response = self.send("PUT", path, message) if response.status_code == 202 else response
        assert response.status_code == 200, response.content
        return response.json()

    def play(self, number, agent):
        """`agent` takes a request, as a provider does, and gives a message."""
        episode = self.answer(number)
        while episode["state"] != "done":
            self.answer(f"{number}/steps/{episode['next_step']}", agent({"model": "agent"} | episode))
            episode = self.send("GET", number).json()
        return episode

    def play_all(self, agent):
        for each in self.listing()["episodes"]:
            self.play(each["number"], agent)
        return self.run

    def work(self):
        while active := Play.objects.filter(job=self.hosted.job_id, state=Play.State.ACTIVE).first():
            playing.play_trial(active.pk)
            # As a broker may.
            playing.play_trial(active.pk)
        concluding.conclude(self.hosted.job_id)

    def let_pass(self, seconds, *, site_is_up=True):
        """Moves the run's past back by that much, and has the clocks looked at."""
        back = timedelta(seconds=seconds)
        # While the site is up, the last look was a moment ago.
        watched = timezone.now() - (timedelta(seconds=settings.TAUBOARD_LEASE_SECONDS / 5) if site_is_up else back)
        HostedRun.objects.filter(pk=self.hosted.pk).update(expires=F("expires") - back, watched=watched)
        Play.objects.filter(job=self.hosted.job_id).update(due=F("due") - back, lease_until=F("lease_until") - back)
        workers.beat_for_web()
        clocks.sweep()
        self.work()
