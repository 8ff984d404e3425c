import secrets

from django import forms
from django.contrib.auth.forms import UserCreationForm
from django.contrib.auth.models import User


class SignUpForm(UserCreationForm[User]):
    class Meta:
        model = User
        fields = ["username", "email"]
        help_texts = {
            "username": "Shown on what you publish. Letters, digits and @ . + - _ only.",
            "email": "Optional, and never shown. Without one, you cannot reset a lost password yourself.",
        }


class EmailForm(forms.ModelForm[User]):
    """Whoever has the address can reset the password, so changing it takes the password."""

    current_password = forms.CharField(strip=False, widget=forms.PasswordInput({"autocomplete": "current-password"}))

    class Meta:
        model = User
        fields = ["email"]

    def clean_current_password(self) -> None:
        if not self.instance.check_password(self.cleaned_data["current_password"]):
            raise forms.ValidationError("That is not your password.")


class TokenForm(forms.Form):
    name = forms.CharField(label="Token name", max_length=100, required=False)
    #: By which a reload gets the token that this form made, and not a second one.
    seed = forms.CharField(widget=forms.HiddenInput, initial=secrets.token_hex, min_length=64, required=False)
