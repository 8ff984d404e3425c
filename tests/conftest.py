import os
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from domains import data
from harness.results import formats
from tests import scripted
from tests.processes import Site, install_hotel

SHARED = Path(__file__).parents[2] / "shared"
# No test may download the 2026 tasks: they come from ../shared, or the test is skipped.
os.environ["TAUBOARD_2026_URL"] = (Path(__file__).parent / "absent").as_uri()

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="count a skipped test as a failure")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome, report.longrepr = "failed", f"Skipped, which is not allowed here: {report.longrepr[-1]}"
    return report


@pytest.fixture(scope="session")
def shared():
    """The real files. With them, the 2024 and 2026 tasks are in the cache too."""
    if not SHARED.is_dir():
        pytest.skip("../shared, with the real results files, is absent")
    for source in data.SOURCES:
        if source is not data.WHEEL and not data.cached(source):
            data.copy_from(SHARED / "benchmark", source)
    return SHARED


@pytest.fixture(scope="session")
def hotel_installed(tmp_path_factory):
    """The folder into which pip has installed the hotel example."""
    return install_hotel(tmp_path_factory.mktemp("hotel"))


@pytest.fixture
def store(db, tmp_path):
    """Stores a results file (a path, or a scripted one) in the test database, and gives its run."""
    from leaderboard.models import Run
    from leaderboard.services.runs.publishing import publish
    from leaderboard.services.runs.storing import audit_run, create_run

    def store(content, *, public=True, **fields):
        path = content if isinstance(content, Path) else scripted.write(tmp_path / "run.json", content)
        [results] = formats.read(path, name=path.name)
        audited = audit_run(results, task_set=fields.get("task_set"))
        run, _ = create_run(Run(**{"origin": Run.Origin.IMPORT} | fields), audited)
        if public:
            publish(run)
        return run

    return store


@pytest.fixture
def site(tmp_path):
    """Real processes on an empty home. Call `serve()` for the web server and workers."""
    with Site(tmp_path / "home") as site:
        yield site


@pytest.fixture(scope="session")
def chromium():
    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not path:
        pytest.skip("Chromium is not on PATH")
    return path
