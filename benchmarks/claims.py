"""The claims' pages, with the built-in claims and all official submissions: python -m benchmarks.claims."""

import os
import tempfile
import time
from functools import partial

import django

from benchmarks.measure import SHARED, percentile, show

PAGES = ["/claims/", "/claims/3/", "/claims/3/badge.svg", "/api/v1/claims/"]


def main() -> None:
    with tempfile.TemporaryDirectory() as home:
        os.environ.pop("DATABASE_URL", None)
        os.environ.update(TAUBOARD_HOME=home, DJANGO_SETTINGS_MODULE="tauboard.settings")
        django.setup()
        measure()


def measure() -> None:
    # These need Django to be set up, in a home of its own.
    from django.test import Client

    from leaderboard.models import Claim
    from leaderboard.services.claims import built_in, imports
    from leaderboard.services.site.database import prepare_database

    prepare_database()
    started = time.perf_counter()
    built_in.load()
    show("Loading the built-in claims", f"{time.perf_counter() - started:.2f} s")
    list(imports.import_path(SHARED / "published" / "submissions"))

    client = Client(headers={"Host": "localhost"})
    for page in PAGES:
        assert client.get(page).status_code == 200
        median = percentile(partial(client.get, page), 0.5, 30)
        show(f"{page}, median", f"{median:.1f} ms", "under 50 ms", median < 50)

    def after_a_change() -> None:
        Claim.objects.filter(pk=1).update(notes="")
        client.get(PAGES[0])

    show(f"{PAGES[0]}, first view after a claim changes", f"{percentile(after_a_change, 0.5, 9):.1f} ms")


if __name__ == "__main__":
    main()
