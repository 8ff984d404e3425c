from django.contrib.auth import views as auth
from django.urls import include, path

from leaderboard.views import accounts

_DONE = "leaderboard/accounts/done.html"
_CHANGED = {"title": "Password changed", "message": "Your API tokens still work. Revoke any that you do not trust."}
_SENT = {
    "title": "Check your mail",
    "message": "If an account has that address, a link is on its way. If none arrives, ask this site’s operator.",
}
_NEW = {"title": "Choose a new password", "verb": "Save"}

_change = auth.PasswordChangeView.as_view(template_name="leaderboard/form.html", extra_context=_NEW)
_changed = auth.PasswordChangeDoneView.as_view(template_name=_DONE, extra_context=_CHANGED)
_sent = auth.PasswordResetDoneView.as_view(template_name=_DONE, extra_context=_SENT)
_confirm = auth.PasswordResetConfirmView.as_view(
    template_name="leaderboard/accounts/new_password.html", extra_context=_NEW
)
_reset = auth.PasswordResetCompleteView.as_view(template_name=_DONE, extra_context=_CHANGED)

_pages = [
    path("", accounts.account, name="account"),
    path("signup/", accounts.SignUp.as_view(), name="sign-up"),
    path("login/", accounts.SignIn.as_view(), name="login"),
    path("logout/", auth.LogoutView.as_view(), name="logout"),
    path("email/", accounts.change_email, name="email-change"),
    path("tokens/<int:pk>/revoke/", accounts.revoke_token, name="token-revoke"),
    path("password_change/", _change, name="password_change"),
    path("password_change/done/", _changed, name="password_change_done"),
    path("password_reset/", accounts.PasswordReset.as_view(), name="password_reset"),
    path("password_reset/done/", _sent, name="password_reset_done"),
    path("reset/<uidb64>/<token>/", _confirm, name="password_reset_confirm"),
    path("reset/done/", _reset, name="password_reset_complete"),
]
urlpatterns = [path("accounts/", include(_pages))]
