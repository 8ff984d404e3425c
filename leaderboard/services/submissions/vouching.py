"""Staff's word on who speaks for an organisation."""

from django.contrib.admin.models import CHANGE, LogEntry
from django.contrib.auth.models import User
from django.db import transaction

from leaderboard.models import Attachment, Organisation


@transaction.atomic
def vouch(account: User, name: str, staff: User) -> str:
    """Marks an account as speaking for an organisation. It logs that, and gives the same sentence back."""
    organisation, _ = Organisation.objects.get_or_create(name__iexact=name, defaults={"name": name})
    organisation.members.add(account)
    sentence = f"{account} speaks for {organisation}."
    LogEntry.objects.log_actions(staff.pk, Organisation.objects.filter(pk=organisation.pk), CHANGE, sentence)
    return sentence


@transaction.atomic
def answer(attachment: Attachment, staff: User, *, speaks: bool) -> str:
    """Settles whether the account that attached a run speaks for the claimant, and says what follows."""
    Attachment.objects.filter(pk=attachment.pk).update(is_reviewed=True)
    if speaks and attachment.attached_by and attachment.claim.claimant:
        return vouch(attachment.attached_by, attachment.claim.claimant, staff)
    return "The run stays as evidence, and does not decide the claim."
