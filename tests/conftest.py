import gc
import os
import shutil
import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

from domains import data
from harness.results import formats
from tests import databases, isolation, scripted
from tests.processes import Site, installed_hotel

TESTS = Path(__file__).parent
SHARED = TESTS.parents[1] / "shared"
NO_SHARED = "../shared, with the real results files, is absent"
NO_BANKING = "TAUBOARD_TAU2 names no installation that has banking_knowledge"
#: Only the bridge's tests use it. The others expect the domains that Tauboard has by itself.
TAU2 = os.environ.pop("TAUBOARD_TAU2", "")

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
# Hypothesis also draws on the literals of whichever modules are loaded, so its examples would vary with test order.
providers.is_local_module_file = lambda _: False


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail a skip, unless it is for ../shared or banking")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return _without_skips((yield), item.config)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _without_skips((yield), collector.config)


def _without_skips(report, config):
    is_excused = report.skipped and any(excuse in str(report.longrepr) for excuse in (NO_SHARED, NO_BANKING))
    if report.skipped and config.getoption("--no-skips") and not is_excused:
        report.outcome, report.longrepr = "failed", f"Skipped, which is not allowed here: {report.longrepr}"
    return report


def pytest_itemcollected(item):
    """Marks the tests that CI repeats on PostgreSQL. One that starts a `Site` is repeated only if it asks to be."""
    if _uses_djangos_database(item) and item.path.relative_to(TESTS).as_posix() not in databases.NOT_REPEATED:
        item.add_marker("database")


def pytest_configure():
    # As in the command: the collector would walk the modules and the parsed data over and over.
    gc.set_threshold(50_000)
    # A shell's background job ignores Ctrl-C, and so would the commands to which tests send it.
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_finish():
    gc.freeze()


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """Starts the slow files first, so that parallel workers finish together."""
    with_sites = {item.path for item in items if _starts_sites(item)}
    with_real_files = {item.path for item in items if "shared" in item.fixturenames}
    items.sort(key=lambda item: (item.path not in with_sites, item.path not in with_real_files, item.path))


def _uses_djangos_database(item):
    return bool(item.get_closest_marker("django_db") or {"db", "transactional_db"} & set(item.fixturenames))


def _starts_sites(item):
    return "site" in item.fixturenames or getattr(item.module, "Site", None) is Site


@pytest.fixture(autouse=True)
def _nothing_outlives_the_test(request):
    if not _uses_djangos_database(request.node):
        yield
        return
    request.getfixturevalue("db")
    isolation.require_empty_database()
    yield
    isolation.forget_the_site()


@pytest.fixture(scope="session")
def django_db_modify_db_settings():
    """Starts the test database from the migrated template. Each process has a name of its own for it."""
    from django.conf import settings

    test = settings.DATABASES["default"]["TEST"]
    if databases.SERVER:
        test["TEMPLATE"] = databases.on_server(databases.MIGRATED)
    else:
        databases.copy_to_file(databases.MIGRATED, test["NAME"])


@pytest.fixture(scope="session")
def django_db_keepdb():
    """Or Django would delete the copied file."""
    return not databases.SERVER


@pytest.fixture(scope="session")
def shared():
    """The real files. With them, the 2024 and 2026 tasks are in the cache too."""
    if not SHARED.is_dir():
        pytest.skip(NO_SHARED)
    for source in data.SOURCES:
        if source is not data.WHEEL and not data.cached(source):
            data.copy_from(SHARED / "benchmark", source)
    return SHARED


@pytest.fixture(scope="session")
def hotel_installed():
    """The folder into which pip has installed the hotel example."""
    return installed_hotel()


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
    # The headless shell draws the same pages with about half the CPU.
    names = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
    path = next(filter(None, map(shutil.which, names)), None)
    if not path:
        pytest.skip("Chromium is not on PATH")
    return path
