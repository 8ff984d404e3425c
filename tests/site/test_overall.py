"""The Overall board, and the offer on a new site's home page."""

import csv
import random
import re
from io import StringIO
from itertools import product
from operator import mul

import pytest
from django.contrib.auth.models import User

from harness.scoring.pass_k import Tally
from harness.scoring.statistics import estimate, mean_of, p_value_of_means
from leaderboard.models import Run
from leaderboard.services.runs.publishing import model_named, unpublish
from tests.site.boards import rows, scripted_run


def test_the_interval_of_a_mean_covers_the_true_mean():
    chance = random.Random(0)
    for rates in [(0.5, 0.7, 0.9), (0.98, 0.97, 0.99), (0.05, 0.5, 0.95)]:
        covered = 0
        for _ in range(400):
            samples = zip(rates, (50, 114, 114), strict=True)
            mean = mean_of([estimate([Tally(chance.random() < rate, 1) for _ in range(n)]) for rate, n in samples])
            assert 0 <= mean.low <= mean.value <= mean.high <= 1
            covered += mean.low <= sum(rates) / 3 <= mean.high
        assert 0.91 < covered / 400 < 0.99


def copy_of(run, name, **changes):
    copy = Run.objects.get(pk=run.pk)
    copy.pk, copy.identity, copy.model_name, copy.model = None, None, name, model_named(name)
    for field, value in changes.items():
        setattr(copy, field, value)
    copy.save()
    return copy


def test_only_like_ranked_runs_make_a_mean(client, store):
    airline, retail, telecom = (
        store(scripted_run("quill-1", failing, name=name))
        for name, failing in [("airline", 10), ("retail", 10), ("telecom", 4)]
    )
    unlike = [
        {"simulator": "another"},
        {"reasoning_effort": "high"},
        {"split": "train"},
        {"edition": "2026"},
        {"edition": "2024"},
        {"status": "nonstandard"},
        {"rerun_verdict": "not_reproduced"},
        {"is_public": False},
    ]
    for number, change in enumerate(unlike):
        for run in airline, retail, telecom:
            copy_of(run, f"unlike-{number}", **change if run is retail else {})
    for run in airline, retail, telecom:
        copy_of(run, "unknown-user", simulator="")
        copy_of(run, "quill-1-twin")
        copy_of(run, "quill-2026", edition="2025" if run is telecom else "2026")

    first, twin = rows("boards/overall")
    assert [(each["rank"], each["model"]) for each in (first, twin)] == [(1, "quill-1"), (1, "quill-1-twin")]
    assert first["score"] == pytest.approx((10 / 20 + 30 / 40 + 36 / 40) / 3)
    assert first["interval"][0] < first["score"] < first["interval"][1]
    assert [first[name]["run"] for name in ("airline", "retail", "telecom")] == [airline.pk, retail.pk, telecom.pk]
    [newer] = rows("boards/overall", edition="2026")
    assert (newer["model"], newer["retail"]["edition"], newer["telecom"]["edition"]) == ("quill-2026", "2026", "2025")
    assert rows("boards/overall", k=2) == rows("boards/overall", simulator="another") == []
    assert client.get("/overall/?edition=2024").status_code == 404
    line = next(csv.DictReader(StringIO(client.get("/api/v1/boards/overall/?format=csv").text)))
    assert (float(line["interval.0"]), line["airline.score"]) == (first["interval"][0], "0.5")
    page = client.get("/overall/").text
    assert "<b>71.7</b>" in page
    assert "lacks retail." in page

    worse = store(scripted_run("quill-1", 15))
    assert [(each["rank"], each["airline"]["run"] == worse.pk) for each in rows("boards/overall")] == [
        (1, False),
        (2, True),
    ]
    unpublish(telecom)
    assert [each["model"] for each in rows("boards/overall", edition="2025")] == ["quill-1-twin"]


def test_the_test_of_a_mean_is_the_exact_one_in_which_each_domain_weighs_the_same():
    won, lost = (Tally(1, 1), Tally(0, 1)), (Tally(0, 1), Tally(1, 1))
    margins = [6] * 2 + [-4] + [4] * 2 + [3] * 4
    flips = [abs(sum(map(mul, signs, margins))) >= sum(margins) for signs in product((1, -1), repeat=len(margins))]
    assert p_value_of_means([[won] * 2, [lost, won, won], [won] * 4]) == pytest.approx(sum(flips) / len(flips))


def test_a_gap_that_could_be_chance_is_marked(client, store):
    for model, failing in [("best", 1), ("close", 2), ("far", 8)]:
        for name in ("airline", "retail", "telecom"):
            store(scripted_run(model, failing, name=name))
    assert [each["tied_with_above"] for each in rows("boards/overall")] == [False, True, False]
    assert re.findall(r"tied with (\w+) \((.*?)\)", client.get("/overall/").text) == [("best", "p = 0.250")]


def test_a_new_site_offers_the_import_to_staff_alone(client, store):
    assert "No model has a ranked" in client.get("/overall/").text
    assert "import_official" not in client.get("/").text
    client.force_login(User.objects.create_superuser("admin"), "django.contrib.auth.backends.ModelBackend")
    assert all(each in client.get("/").text for each in ("tauboard import_official", 'action="/claims/official/"'))
    store(scripted_run("quill-1", 5))
    assert "import_official" not in client.get("/").text
