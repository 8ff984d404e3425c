import gc
import os

from django.core.wsgi import get_wsgi_application
from django.urls import get_resolver

from domains import data, registry
from leaderboard.services.site.supervisor import end_with_parent

end_with_parent()
os.environ.setdefault("DJANGO_SETTINGS_MODULE", "tauboard.settings")
application = get_wsgi_application()
# Views and databases are loaded before the server forks, so that no request pays for them.
get_resolver().reverse_dict  # noqa: B018
if data.cached(data.WHEEL):
    for name in registry.BUILT_IN:
        for domain in registry.editions(name):
            domain.database  # noqa: B018
# What is loaded by now lives for good. Left to the collector, walking it would stall a request now and then.
gc.freeze()
