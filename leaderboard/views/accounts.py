"""Signing up, getting back in, and an account's own page."""

import logging
from typing import Any, cast

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth import views as auth
from django.contrib.auth.decorators import login_required
from django.contrib.auth.forms import PasswordResetForm
from django.contrib.auth.models import User
from django.core import mail
from django.core.paginator import Paginator
from django.db import IntegrityError, transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST
from django.views.generic import FormView

from leaderboard import clients
from leaderboard.forms.accounts import EmailForm, SignUpForm, TokenForm
from leaderboard.services.site import rates, tokens
from leaderboard.services.submissions import intake
from leaderboard.views.errors import error_page

log = logging.getLogger(__name__)
MAX_TOKENS = 50


class SignIn(auth.LoginView):
    template_name = "leaderboard/accounts/sign_in.html"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(**kwargs, title="Sign in", verb="Sign in", is_open=settings.TAUBOARD_SIGN_UP)


class SignUp(auth.RedirectURLMixin, FormView[SignUpForm]):
    form_class = SignUpForm
    template_name = "leaderboard/form.html"
    extra_context = {"title": "Create an account", "verb": "Create account"}
    next_page = "submit"

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        if not settings.TAUBOARD_SIGN_UP:
            return error_page(request, 403, "Sign-up is closed", "Ask this site’s operator for an account.")
        return super().dispatch(request, *args, **kwargs)

    def form_valid(self, form: SignUpForm) -> HttpResponse:
        user = form.save(commit=False)
        try:
            with transaction.atomic():
                limit = settings.TAUBOARD_SIGN_UPS_PER_HOUR
                rates.spend("sign-ups", clients.address(self.request), limit=limit, seconds=rates.HOUR)
                user.save()
        except rates.OverLimitError as error:
            return error_page(self.request, 429, "Too many sign-ups", str(error))
        except IntegrityError:
            form.add_error("username", "A user with that username already exists.")
            return self.form_invalid(form)
        login(self.request, user, backend="django.contrib.auth.backends.ModelBackend")
        return super().form_valid(form)


class PasswordReset(auth.PasswordResetView):
    template_name = "leaderboard/form.html"
    email_template_name = "leaderboard/accounts/reset_mail.txt"
    subject_template_name = "leaderboard/accounts/reset_subject.txt"
    extra_context = {"title": "Reset your password", "verb": "Send me a link"}

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        if not settings.TAUBOARD_SENDS_MAIL:
            return render(request, "leaderboard/accounts/no_mail.html")
        return super().dispatch(request, *args, **kwargs)

    def form_valid(self, form: PasswordResetForm) -> HttpResponse:
        try:
            limit = settings.TAUBOARD_RESETS_PER_HOUR
            rates.spend("password resets", clients.address(self.request), limit=limit, seconds=rates.HOUR)
        except rates.OverLimitError as error:
            return error_page(self.request, 429, "Too many resets", str(error))
        # Tried for every address, since a fault that only an account's address met would give the account away.
        try:
            with mail.get_connection():
                pass
        except OSError as error:
            log.error("The mail server cannot be used: %r", error)
            message = "The site’s mail server is not taking mail, so no link was sent. Try later, or tell the operator."
            return error_page(self.request, 503, "No mail can be sent", message)
        return super().form_valid(form)


@login_required
@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def account(request: HttpRequest) -> HttpResponse:
    """The account's page.

    A new token is shown in the reply to the POST that made it, so that no session or cookie ever holds it.
    """
    user, secret = cast(User, request.user), None
    form = TokenForm(request.POST if request.method == "POST" else None, label_suffix="")
    if form.is_valid():
        secret = tokens.made_from(user, **form.cleaned_data)
        if not secret and user.tokens.count() >= MAX_TOKENS:
            form.add_error("name", f"An account can have {MAX_TOKENS} tokens. Revoke one first.")
        else:
            secret, form = secret or tokens.create(user, **form.cleaned_data), TokenForm(label_suffix="")
    context = {
        "page": Paginator(user.submissions.prefetch_related("uploads"), 25).get_page(request.GET.get("page")),
        "stored_bytes": intake.stored_bytes(user),
        "quota_bytes": settings.TAUBOARD_QUOTA_MB * intake.MB,
        "form": form,
        "secret": secret,
    }
    return render(request, "leaderboard/accounts/account.html", context)


@login_required
@require_POST
def revoke_token(request: HttpRequest, pk: int) -> HttpResponse:
    get_object_or_404(cast(User, request.user).tokens, pk=pk).delete()
    messages.success(request, "The token is revoked.")
    return redirect("account")


@login_required
@require_http_methods(["GET", "HEAD", "POST"])
def change_email(request: HttpRequest) -> HttpResponse:
    form = EmailForm(request.POST or None, instance=cast(User, request.user))
    if form.is_valid():
        form.save()
        messages.success(request, "Your address is saved.")
        return redirect("account")
    return render(request, "leaderboard/form.html", {"form": form, "title": "Change your address", "verb": "Save"})
