"""Settings, all from the environment. docs/deploying.md lists them."""

import os
from datetime import timedelta
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import environ
from csp.constants import NONE, SELF, UNSAFE_INLINE
from django.utils.functional import SimpleLazyObject

from harness.claims.locations import OFFICIAL
from tauboard.address import host_of, public_address
from tauboard.home import pages_folder, secret_key, static_version

env = environ.Env()

PAGES: Path = pages_folder()
_DATA_HOME = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share")
TAUBOARD_HOME = Path(env.str("TAUBOARD_HOME", "") or _DATA_HOME / "tauboard").expanduser().resolve()
#: The public address, such as https://tau.example.org. Without one, the site answers on loopback only.
TAUBOARD_URL: str = public_address(env.str("TAUBOARD_URL", ""))
#: A worker that stops renewing its claim on a job loses it after this long.
TAUBOARD_LEASE_SECONDS: float = env.float("TAUBOARD_LEASE_SECONDS", 15)
TAUBOARD_OFFICIAL_URL: str = env.str("TAUBOARD_OFFICIAL_URL", "") or OFFICIAL
TAUBOARD_SIGN_UP: bool = env.bool("TAUBOARD_SIGN_UP", True)
#: How many reverse proxies stand in front, each adding to X-Forwarded-For. A public address implies one.
TAUBOARD_PROXIES: int = env.int("TAUBOARD_PROXIES", 1 if TAUBOARD_URL else 0)
#: The limits on one request, one account or one address. 0 lifts a limit.
TAUBOARD_UPLOAD_MB: int = env.int("TAUBOARD_UPLOAD_MB", 4096)
TAUBOARD_QUOTA_MB: int = env.int("TAUBOARD_QUOTA_MB", 10 * 1024)
TAUBOARD_UPLOADS_PER_HOUR: int = env.int("TAUBOARD_UPLOADS_PER_HOUR", 300)
TAUBOARD_API_CALLS_PER_MINUTE: int = env.int("TAUBOARD_API_CALLS_PER_MINUTE", 30_000)
TAUBOARD_SIGN_UPS_PER_HOUR: int = env.int("TAUBOARD_SIGN_UPS_PER_HOUR", 30)
TAUBOARD_RESETS_PER_HOUR: int = env.int("TAUBOARD_RESETS_PER_HOUR", 10)

# Lazy, so that loading the settings writes nothing to a home that was mistyped.
SECRET_KEY = env.str("TAUBOARD_SECRET_KEY", "") or SimpleLazyObject(lambda: secret_key(TAUBOARD_HOME))
DEBUG = False
# `serve` tells its web processes the address that they listen on.
_addresses = filter(None, [TAUBOARD_URL, env.str("TAUBOARD_LISTENS_AT", "")])
ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]", *map(host_of, _addresses)]
CSRF_TRUSTED_ORIGINS = [TAUBOARD_URL] if TAUBOARD_URL else []
if TAUBOARD_URL.startswith("https://"):
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

INSTALLED_APPS = [
    "leaderboard",
    "django.contrib.admin.apps.SimpleAdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "axes",
    "csp",
    "django_filters",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "rest_framework",
]
MIDDLEWARE = [
    "leaderboard.middleware.answer_health_checks",
    "django.middleware.security.SecurityMiddleware",
    "django.middleware.gzip.GZipMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.middleware.common.CommonMiddleware",
    "leaderboard.middleware.refuse_unfit_requests",
    "leaderboard.middleware.discard_partial_files",
    "leaderboard.repeats.answer_repeated_forms",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "leaderboard.middleware.NotFoundPage",
    "axes.middleware.AxesMiddleware",
]
ROOT_URLCONF = "tauboard.urls"
WSGI_APPLICATION = "tauboard.wsgi.application"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [PAGES / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
            "builtins": [
                "django.templatetags.static",
                "leaderboard.templatetags.figures",
                "leaderboard.templatetags.markup",
            ],
        },
    }
]
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": [SELF],
        # Plotly sets styles inline.
        "style-src": [SELF, UNSAFE_INLINE],
        "img-src": [SELF, "data:", "blob:"],
        "object-src": [NONE],
        "base-uri": [NONE],
        "form-action": [SELF],
        "frame-ancestors": [NONE],
    }
}
TIME_ZONE = "UTC"
USE_I18N = False

_SQLITE = {"ENGINE": "django.db.backends.sqlite3", "NAME": TAUBOARD_HOME / "tauboard.sqlite3"}
_database: dict[str, Any] = env.db_url("DATABASE_URL") if env.str("DATABASE_URL", "") else _SQLITE
if _database["ENGINE"] == _SQLITE["ENGINE"]:
    # Without IMMEDIATE, a transaction that reads and then writes fails at once when another is writing.
    _database["OPTIONS"] = {
        "transaction_mode": "IMMEDIATE",
        "timeout": 30,
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL",
    }
DATABASES = {"default": _database | {"CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True}}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

# The address changes with the files, so browsers may keep them for good, and nothing needs collecting.
STATIC_URL = f"/static/{static_version()}/"
STATICFILES_DIRS = [PAGES / "static"]
WHITENOISE_USE_FINDERS = True
WHITENOISE_MAX_AGE = 365 * 24 * 3600
MEDIA_ROOT = TAUBOARD_HOME / "uploads"
FILE_UPLOAD_PERMISSIONS = 0o600
FILE_UPLOAD_HANDLERS = [
    "django.core.files.uploadhandler.MemoryFileUploadHandler",
    "leaderboard.upload_handlers.NamelessFileHandler",
]
STORAGES: dict[str, dict[str, Any]] = {
    "default": {"BACKEND": "django.core.files.storage.FileSystemStorage"},
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
if _bucket := env.str("TAUBOARD_S3_BUCKET", ""):
    STORAGES["default"] = {"BACKEND": "storages.backends.s3.S3Storage", "OPTIONS": {"bucket_name": _bucket}}

AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.UserAttributeSimilarityValidator"},
    {"NAME": "leaderboard.passwords.UnlockingLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
    {"NAME": "django.contrib.auth.password_validation.NumericPasswordValidator"},
]
LOGIN_URL = "login"
LOGIN_REDIRECT_URL = LOGOUT_REDIRECT_URL = "home"
CSRF_FAILURE_VIEW = "leaderboard.views.errors.stale_form"
# By name and address together, so that a stranger cannot lock an owner out from elsewhere.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_FAILURE_LIMIT: int = env.int("TAUBOARD_LOGIN_ATTEMPTS", 5)
AXES_ENABLED = AXES_FAILURE_LIMIT > 0
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_RESET_ON_SUCCESS = AXES_DISABLE_ACCESS_LOG = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_CLIENT_IP_CALLABLE = "leaderboard.clients.address"
AXES_USERNAME_CALLABLE = "leaderboard.clients.attempted_name"
AXES_LOCKOUT_CALLABLE = "leaderboard.views.errors.locked_out"

#: Such as smtp+tls://user:password@mail.example.org:587. Without one, no mail is sent or written anywhere.
_mail_server: str = env.str("EMAIL_URL", "")
TAUBOARD_SENDS_MAIL = bool(_mail_server)
globals().update(env.email_url_config(_mail_server or "dummymail://"))
EMAIL_TIMEOUT = 10
DEFAULT_FROM_EMAIL = env.str("TAUBOARD_MAIL_FROM", "") or f"tauboard@{urlsplit(TAUBOARD_URL).hostname or 'localhost'}"
PASSWORD_RESET_TIMEOUT = 24 * 3600

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "leaderboard.api.authentication.TokenAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_THROTTLE_CLASSES": ["leaderboard.api.throttling.CallsPerMinute"],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "leaderboard.api.errors.Negotiation",
    "EXCEPTION_HANDLER": "leaderboard.api.errors.as_response",
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_FILTER_BACKENDS": ["django_filters.rest_framework.DjangoFilterBackend"],
    "DEFAULT_PAGINATION_CLASS": "leaderboard.api.pagination.Pages",
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Tauboard",
    "VERSION": "1",
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "COMPONENT_SPLIT_REQUEST": True,
    # Without the default hook, choices stay inline: fields that share a name, such as `state`, differ in them.
    "POSTPROCESSING_HOOKS": ["leaderboard.api.errors.describe_refusals"],
}

CELERY_BROKER_URL = env.str("CELERY_BROKER_URL", "") or f"sqla+sqlite:///{TAUBOARD_HOME / 'broker.sqlite3'}"

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "scrubbed": {"class": "tauboard.logs.ScrubbedFormatter", "format": "%(asctime)s %(levelname)s %(message)s"}
    },
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "scrubbed"}},
    "root": {"handlers": ["console"], "level": env.str("TAUBOARD_LOG_LEVEL", "WARNING")},
    "loggers": {
        "django": {"handlers": [], "level": "ERROR"},
        # Apart from the root's, since libraries log whole requests at their lower levels.
        "harness.live": {"level": env.str("TAUBOARD_TRIAL_LOG_LEVEL", "NOTSET")},
    },
}
