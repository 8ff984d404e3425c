from argparse import ArgumentParser
from typing import Any

from django.db import connection

from domains import data
from leaderboard import queues
from leaderboard.management.base import SiteCommand
from leaderboard.services.jobs.workers import worker_command
from leaderboard.services.site.supervisor import Supervisor, tied_to_this_process


class Command(SiteCommand):
    help = "Start a Celery worker for each queue, with no web server. Ctrl-C stops them."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--queue", action="append", choices=list(queues.THREADS), help="only this one; repeatable")

    def handle(self, *, queue: list[str] | None, **_: Any) -> None:
        data.load(data.WHEEL)
        queues.prepare_broker()
        connection.close()
        served = queue or list(queues.THREADS)
        with Supervisor([worker_command(name) for name in served], variables=tied_to_this_process()) as supervisor:
            self.stdout.write(f"Working on {', '.join(served)} (Ctrl-C stops it)")
            self.stdout.flush()
            supervisor.watch()
