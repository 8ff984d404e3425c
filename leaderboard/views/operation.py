"""Pages for whoever operates the site."""

from django.contrib.auth import login
from django.contrib.auth.forms import UserCreationForm
from django.contrib.auth.models import User
from django.core import signing
from django.db import Error, transaction
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_safe

from leaderboard import queues
from leaderboard.services.jobs import workers
from leaderboard.services.site import first_start
from leaderboard.views.errors import error_page


@require_safe
@never_cache
def health(request: HttpRequest) -> JsonResponse:
    try:
        live, has_database = workers.live_queues(), True
    except Error:
        live, has_database = set(), False
    has_broker, working = queues.broker_answers(), {queue: queue in live for queue in queues.THREADS}
    is_well = has_broker and all(working.values())
    report = {"ok": is_well, "database": has_database, "broker": has_broker, "workers": working}
    return JsonResponse(report, status=200 if is_well else 503)


@require_http_methods(["GET", "POST"])
@never_cache
@transaction.atomic
def setup(request: HttpRequest, token: str) -> HttpResponse:
    try:
        first_start.check_setup_token(token)
    except signing.SignatureExpired:
        if first_start.needs_admin():
            return error_page(request, 410, "This link has expired", "Start the site again, and it prints a new one.")
    except signing.BadSignature:
        raise Http404 from None
    if not first_start.needs_admin():
        context = {"title": "The first admin exists", "message": "This link has been used. Sign in with that account."}
        return render(request, "leaderboard/accounts/done.html", context, status=404)
    form = UserCreationForm[User](request.POST or None, instance=User(is_staff=True, is_superuser=True))
    if form.is_valid():
        login(request, form.save(), backend="django.contrib.auth.backends.ModelBackend")
        return redirect("home")
    return render(request, "leaderboard/form.html", {"form": form, "title": "Create the first admin", "verb": "Create"})
