from django.contrib import admin
from django.core import checks
from django.urls import reverse

from leaderboard.models import Run


def test_djangos_checks_pass_once_the_urls_have_loaded_the_admin():
    reverse("admin:index")
    assert admin.site.is_registered(Run)
    assert checks.run_checks() == []


def test_a_command_loads_neither_the_admin_nor_the_api_nor_a_heavy_library(site):
    heavy = "{'leaderboard.admin', 'rest_framework.serializers', 'celery', 'litellm', 'numpy', 'plotly', 'pydantic'}"
    assert site.shell(f"import sys; print(sorted({heavy} & set(sys.modules)))") == "[]"
