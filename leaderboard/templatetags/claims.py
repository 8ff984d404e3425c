"""Claims on the pages of boards, models and runs, and the parts of the claims' own pages."""

from django import template
from django.conf import settings
from django.utils.safestring import SafeString

from harness.claims import figures
from leaderboard.models import LanguageModel, Run
from leaderboard.queries.claims import ledger, lists
from leaderboard.queries.claims.verdicts import Assessment, ClaimVerdict
from leaderboard.templatetags.markup import draw

register = template.Library()
register.filter("brief", figures.brief)
register.filter("in_order", figures.in_order)


@register.filter
def verdict_badge(verdict: ClaimVerdict) -> SafeString:
    return draw("figures", "verdict_badge", verdict)


@register.simple_tag(takes_context=True)
def site_address(context: template.RequestContext) -> str:
    return settings.TAUBOARD_URL or context["request"].build_absolute_uri("/").rstrip("/")


@register.simple_tag
def claims_of_model(model: LanguageModel) -> list[Assessment]:
    return lists.of_model(ledger.current(), model)


@register.simple_tag
def claims_decided_by(run: Run) -> list[Assessment]:
    return lists.decided_by(ledger.current(), run) if run.is_public else []
