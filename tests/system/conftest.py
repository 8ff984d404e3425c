import json

import pytest

from tests import scripted
from tests.servers import Postgres, Redis
from tests.system.turnstile import HeldRun


@pytest.fixture
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture
def broker():
    with Redis() as server:
        yield server


@pytest.fixture(scope="session")
def small_run():
    return json.dumps(scripted.whole_run(fails=lambda index, trial: index < 5)).encode()


@pytest.fixture
def held_run(tmp_path_factory):
    return HeldRun(tmp_path_factory.mktemp("turnstile"))
