"""The product's settings, in a throw-away data folder. Only `TEST_DATABASE_URL` comes from outside."""

import atexit
import os
import shutil
import tempfile

_folder = tempfile.mkdtemp(prefix="gpu-planner-tests-")
atexit.register(shutil.rmtree, _folder, ignore_errors=True)
for _name in [name for name in os.environ if name.startswith("PLANNER_")]:
    del os.environ[_name]
os.environ |= {
    "PLANNER_DATA_DIR": _folder,
    "PLANNER_ENV_FILE": "",
    "PLANNER_RATE_LIMITS": "off",
    "DATABASE_URL": os.environ.get("TEST_DATABASE_URL", ""),
    "REDIS_URL": "",
    "EMAIL_URL": "",
    "HF_TOKEN": "",
    "SECRET_KEY": "",
    "DEBUG": "off",
    # Here and below, a time limit only ends a test that would hang, so that a slow machine fails none.
    "PLANNER_WEBHOOK_TIMEOUT_SECONDS": "60",
    "PLANNER_LEASE_SECONDS": "120",
    "PLANNER_WRITE_QUEUE_SECONDS": "120",
}

from config.settings import *  # noqa: E402, F403
from config.settings import DATABASES, EMBEDDED_DATABASE  # noqa: E402

if EMBEDDED_DATABASE:
    # A file, so that threads and child processes share it under the real locking.
    DATABASES["default"]["TEST"] = {"NAME": f"{_folder}/test.sqlite3"}
    DATABASES["default"]["OPTIONS"]["timeout"] = 120
    DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"
else:
    DATABASES["default"]["OPTIONS"]["options"] = "-c lock_timeout=120s"
    # Races start more threads than a server has. The processes that tests start do use the pool.
    del DATABASES["default"]["OPTIONS"]["pool"]
DATABASES["default"]["CONN_MAX_AGE"] = 0
# Or each test's client would list every static file first.
WHITENOISE_AUTOREFRESH = True
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
