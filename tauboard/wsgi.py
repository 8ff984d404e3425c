import gc
import os

from django.core.wsgi import get_wsgi_application
from django.urls import get_resolver

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "tauboard.settings")
application = get_wsgi_application()
# Loads the views now, so that the first request does not pay for it.
get_resolver().reverse_dict  # noqa: B018
# What is loaded by now lives for good. Left to the collector, walking it would stall a request now and then.
gc.freeze()
