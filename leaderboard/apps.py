import django_stubs_ext
from django.apps import AppConfig

# Lets annotations subscript Django's generic classes at run time.
django_stubs_ext.monkeypatch()


class LeaderboardConfig(AppConfig):
    name = "leaderboard"
    verbose_name = "Tauboard"
