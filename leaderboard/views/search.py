from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe

from leaderboard.models import Trial
from leaderboard.queries.boards.listing import board_key_of
from leaderboard.queries.runs.search import Scope, scope_of, search
from leaderboard.queries.runs.trial_filters import ANY, SearchFilter, WholeNumberFilter, options_in, options_on_site

_MENUS = {
    "domain": "Domain",
    "passed": "Outcome",
    "cause": "Cause",
    "group": "Group",
    "rule": "Rule broken",
    "tool": "Tool called",
    "error": "Tool error",
    "ending": "Ending",
    "flag": "Flag",
    "persona": "Persona",
    "issue": "Issue",
    "subtasks": "Sub-tasks",
    "fault": "Fault left",
}


class PageFilter(SearchFilter):
    against = WholeNumberFilter(method="later", help_text="A trial to offer each hit for comparison with.")


@require_safe
def search_page(request: HttpRequest) -> HttpResponse:
    filters = PageFilter(request.GET, Trial.objects.none())
    context: dict[str, Any] = {"section": "runs", "errors": filters.errors}
    asked = context["asked"] = filters.form.cleaned_data
    scope = context["scope"] = scope_of(request.user, asked.get("run"), asked.get("task"))
    context["board_key"] = board_key_of(scope.run) if scope.run else None
    context["menus"] = _menus(scope, asked)
    if not filters.errors and (not scope.is_site or filters.form.has_changed()):
        context["found"] = search(scope, filters)
    if asked.get("against") is not None:
        visible = Trial.objects.visible_to(request.user).select_related("run")
        context["against"] = get_object_or_404(visible, pk=asked["against"])
    return render(request, "leaderboard/viewer/search.html", context, status=400 if filters.errors else 200)


def _menus(scope: Scope, asked: dict[str, Any]) -> list[dict[str, Any]]:
    """A menu is offered where it can narrow the search, or already does."""
    options = options_on_site() if scope.is_site else options_in(scope.trials)
    options["passed"] = [("false", "Failed"), ("true", "Passed")]
    menus = []
    for name, label in _MENUS.items():
        choices, value = dict(options.get(name, [])), asked.get(name)
        chosen = "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
        if name in ("error", "fault", "rule") and choices:
            choices = {ANY: f"any {name}"} | choices
        if chosen or len(choices) > (name in ("persona", "issue", "subtasks")):
            choices |= {chosen: choices.get(chosen, chosen)} if chosen else {}
            menus.append({"name": name, "label": label, "choices": choices.items(), "chosen": chosen})
    return menus
