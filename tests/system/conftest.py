import gzip
import json

import pytest

from tests import scripted
from tests.servers import Postgres, Redis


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


@pytest.fixture(scope="session")
def long_run():
    """4,560 trials, which take some seconds to verify."""
    run = scripted.whole_run("telecom", "base")
    once = json.dumps(run["simulations"])
    run["simulations"] = [
        simulation | {"trial": trial}
        for trial in range(40)
        for simulation in json.loads(once.replace("call_0_", f"call_{trial}_"))
    ]
    return gzip.compress(json.dumps(run).encode(), 1)
