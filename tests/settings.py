"""The real settings, in a home of their own, so that no test touches a real site."""

import atexit
import os
import shutil
import sys
import tempfile

# The tests start hundreds of processes. Where bytecode is not kept, each would compile the project again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False
# NumPy would start a thread for each core in each of them, and those spin before they sleep.
os.environ["OPENBLAS_NUM_THREADS"] = "1"
# No test may download the 2024 or 2026 tasks: they come from ../shared, or the test is skipped.
os.environ["TAUBOARD_2024_URL"] = os.environ["TAUBOARD_2026_URL"] = "file:///absent"

os.environ["TAUBOARD_HOME"] = scratch_home = tempfile.mkdtemp(prefix="tauboard-tests-")
atexit.register(shutil.rmtree, scratch_home, ignore_errors=True)
for name in ("DATABASE_URL", "CELERY_BROKER_URL", "TAUBOARD_URL", "TAUBOARD_S3_BUCKET"):
    os.environ.pop(name, None)
if server := os.environ.get("TAUBOARD_TEST_POSTGRES"):
    os.environ["DATABASE_URL"] = f"{server}/postgres"

from tauboard.settings import *  # noqa: E402, F403
from tauboard.settings import ALLOWED_HOSTS, DATABASES, TAUBOARD_HOME  # noqa: E402

ALLOWED_HOSTS = [*ALLOWED_HOSTS, "testserver"]
DATABASES["default"]["TEST"] = {"NAME": f"test_{os.getpid()}" if server else str(TAUBOARD_HOME / "test.sqlite3")}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
# Longer than the suite, so that in this process no lease lapses under load, and no thread wakes to renew one.
TAUBOARD_LEASE_SECONDS = 24 * 3600
# Or each test client would list all the static files as it starts.
WHITENOISE_AUTOREFRESH = True
