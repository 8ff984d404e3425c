import json

import pytest

from tests import scripted


@pytest.fixture(scope="session")
def honest_json():
    return json.dumps(scripted.whole_run("airline", "test", trials=2, fails=lambda index, trial: index < 5 * trial))


@pytest.fixture
def run(honest_json):
    """An honest run of airline's 20 test tasks: trial 0 passes them all, and trial 1 fails the first five."""
    return json.loads(honest_json)
