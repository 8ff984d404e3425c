import django_stubs_ext
from django.apps import AppConfig
from django.db.models.signals import post_migrate

# Lets annotations subscript Django's generic classes at run time.
django_stubs_ext.monkeypatch()


class LeaderboardConfig(AppConfig):
    name = "leaderboard"
    verbose_name = "Tauboard"

    def ready(self) -> None:
        from leaderboard import text_index

        # `flush` sends this signal too.
        post_migrate.connect(text_index.empty_if_no_trials, sender=self)
