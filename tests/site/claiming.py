"""Claims and runs of models that do not exist."""

from functools import cache

from leaderboard.models import Claim, Organisation
from leaderboard.services.claims import lifecycle
from tests import scripted
from tests.site.sending import Person

MODEL, VENDOR = "Quill 1", "Quill Labs"


def made(state=Claim.State.APPROVED, **fields):
    """The vendor's claim of 75% on airline's test split, unless the fields say otherwise."""
    usual = {"model_name": MODEL, "organisation": VENDOR, "domain": "airline", "split": "test", "source": "A post"}
    claim = Claim(**usual | {"figures": {"1": "75"}} | fields)
    lifecycle.decide(claim, state)
    return claim


@cache
def run_failing(count, *, trials=1, model="quill-1"):
    """On the 20 tasks of airline's test split, so 5 gives 75%."""
    return scripted.whole_run(fails=lambda index, trial: index < count, trials=trials, model=model)


def speaker(name="vendor", organisation=VENDOR):
    person = Person(name)
    Organisation.objects.get_or_create(name=organisation)[0].members.add(person.user)
    return person


def attach(person, claim, run, **fields):
    return person.browser.post(f"/claims/{claim.pk}/attach/", {"run": run.pk, **fields})


def seen(client, claim):
    return client.get(f"/api/v1/claims/{claim.pk}/").json()
