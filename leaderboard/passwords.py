"""What follows from a new password, whether a reset link, the admin or a command sets it."""

from axes.utils import reset
from django.contrib.auth.models import User
from django.contrib.auth.password_validation import MinimumLengthValidator


class UnlockingLengthValidator(MinimumLengthValidator):
    """Also lifts the account's lock-outs, since validators are all that Django tells of a changed password."""

    def password_changed(self, password: str, user: User) -> None:
        reset(username=user.get_username())
