"""Settings, read from the environment or `.env`. With none given, the embedded default runs."""

from datetime import timedelta
from ipaddress import ip_network
from pathlib import Path
from urllib.parse import urlsplit

import django_stubs_ext
import environ

from config.data_folder import default_data_dir, kept_secret_key
from config.navigation import UNFOLD_LOOK

django_stubs_ext.monkeypatch()

PACKAGE_DIR = Path(__file__).resolve().parent
# A checkout has templates and static files at its root; a wheel has them inside this package.
IN_CHECKOUT = (PACKAGE_DIR.parent / "manage.py").is_file()
ASSETS_DIR = PACKAGE_DIR.parent if IN_CHECKOUT else PACKAGE_DIR

env = environ.Env()
if (ENV_FILE := Path(env.str("PLANNER_ENV_FILE", ".env"))).is_file():
    env.read_env(ENV_FILE)

PLANNER_DATA_DIR = Path(
    env.str("PLANNER_DATA_DIR", "") or (ASSETS_DIR / ".data" if IN_CHECKOUT else default_data_dir())
).resolve()
PLANNER_SITE_URL = env.str("PLANNER_SITE_URL", "http://127.0.0.1:8000").rstrip("/")
PLANNER_OPERATOR_NAME = env.str("PLANNER_OPERATOR_NAME", "GPU Planner")
PLANNER_LOGO = env.str("PLANNER_LOGO", "")
PLANNER_FROM_EMAIL = env.str("PLANNER_FROM_EMAIL", "planner@localhost")
PLANNER_SALES_EMAIL = env.str("PLANNER_SALES_EMAIL", "sales@localhost")
PLANNER_LAUNCH_URL = env.str("PLANNER_LAUNCH_URL", "")
PLANNER_WEBHOOK_ALLOWED_NETWORKS = [
    ip_network(network.strip(), strict=False)
    for network in env.list("PLANNER_WEBHOOK_ALLOWED_NETWORKS", default=[])
]
PLANNER_TRUSTED_PROXIES = [
    ip_network(network.strip(), strict=False) for network in env.list("PLANNER_TRUSTED_PROXIES", default=[])
]
PLANNER_RATE_LIMITS = env.str("PLANNER_RATE_LIMITS", "on").lower() != "off"
PLANNER_STOCK_MAX_AGE = timedelta(minutes=env.int("PLANNER_STOCK_MAX_AGE_MINUTES", 60))
PLANNER_ALERT_LIFETIME = timedelta(days=env.int("PLANNER_ALERT_DAYS", 90))
PLANNER_MESSAGE_RETENTION = timedelta(days=env.int("PLANNER_MESSAGE_RETENTION_DAYS", 30))
PLANNER_WEBHOOK_TIMEOUT_SECONDS = env.float("PLANNER_WEBHOOK_TIMEOUT_SECONDS", 5)
PLANNER_LEASE_SECONDS = env.float("PLANNER_LEASE_SECONDS", 30)
HF_ENDPOINT = env.str("HF_ENDPOINT", "https://huggingface.co").rstrip("/")
HF_TOKEN = env.str("HF_TOKEN", "")
REDIS_URL = env.str("REDIS_URL", "")
EMAIL_URL = env.str("EMAIL_URL", "")

DEBUG = env.bool("DEBUG", False)
SECRET_KEY = env.str("SECRET_KEY", "") or kept_secret_key(PLANNER_DATA_DIR)
ALLOWED_HOSTS = [urlsplit(PLANNER_SITE_URL).hostname, "127.0.0.1", "localhost", "[::1]"]

if env.str("DATABASE_URL", ""):
    DATABASES = {"default": env.db("DATABASE_URL")}
else:
    PLANNER_DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)
    DATABASES = {
        "default": {"ENGINE": "django.db.backends.sqlite3", "NAME": PLANNER_DATA_DIR / "planner.sqlite3"}
    }
EMBEDDED_DATABASE = "sqlite" in DATABASES["default"]["ENGINE"]
SQLITE_OPTIONS = {"transaction_mode": "IMMEDIATE", "timeout": 20, "init_command": "PRAGMA journal_mode=WAL"}
POSTGRESQL_OPTIONS = {"options": "-c lock_timeout=10s", "connect_timeout": 5}
DATABASES["default"] |= {
    "CONN_MAX_AGE": 600,
    "CONN_HEALTH_CHECKS": True,
    "OPTIONS": (SQLITE_OPTIONS if EMBEDDED_DATABASE else POSTGRESQL_OPTIONS)
    | DATABASES["default"].get("OPTIONS", {}),
}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

if EMAIL_URL:
    globals().update(env.email("EMAIL_URL"))
EMAIL_TIMEOUT = 10
DEFAULT_FROM_EMAIL = PLANNER_FROM_EMAIL

INSTALLED_APPS = [
    "config",
    "bookings",
    "planner",
    "notifications",
    "inventory",
    "unfold",
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "django_htmx",
    "ninja",
    "template_partials",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "django.middleware.gzip.GZipMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
]
ROOT_URLCONF = "config.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "config.branding.site",
            ],
        },
    }
]
FORM_RENDERER = "config.branding.FormRenderer"

STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSETS_DIR / "static"]
# Files are served from where they are installed, so there is no collectstatic step to forget.
WHITENOISE_USE_FINDERS = True
WHITENOISE_MAX_AGE = 3600

LANGUAGE_CODE = "en-gb"
TIME_ZONE = "UTC"
LOGIN_URL = "admin:login"
LOGIN_REDIRECT_URL = "admin:index"

UNFOLD = {"SITE_TITLE": PLANNER_OPERATOR_NAME, "SITE_HEADER": PLANNER_OPERATOR_NAME, **UNFOLD_LOOK}
