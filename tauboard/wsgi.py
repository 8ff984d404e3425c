import gc
import os

from django.core.wsgi import get_wsgi_application
from django.urls import get_resolver

from domains import data, registry
from leaderboard.places import in_places
from leaderboard.services.site.supervisor import end_with_parent

end_with_parent()
# All that is loaded here lives for good. Walking it would slow the start, and later stall a request now and then.
gc.disable()
os.environ.setdefault("DJANGO_SETTINGS_MODULE", "tauboard.settings")
application = in_places(get_wsgi_application())
# Views and databases are loaded before the server forks, so that no request pays for them.
get_resolver().reverse_dict  # noqa: B018
if data.cached(data.WHEEL):
    for name in registry.BUILT_IN:
        for domain in registry.editions(name):
            domain.database  # noqa: B018
gc.freeze()
# At the default of 700, a request's objects outlive two collections, and so bring on a full one every few dozen pages.
gc.set_threshold(10_000)
gc.enable()
