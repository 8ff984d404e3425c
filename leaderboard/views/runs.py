"""The pages of runs, tasks and models, which show each viewer what they may see."""

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from rest_framework.exceptions import ValidationError

from harness.explain.flags import FLAGS
from harness.report.verdict import CHECKS
from leaderboard.charts import boards as charts
from leaderboard.charts.tasks import margins
from leaderboard.models import LanguageModel, Run
from leaderboard.queries.boards import comparisons, fresh, modes, published, rivals
from leaderboard.queries.boards.choices import MODES, OpenPairQuery, SolvedQuery
from leaderboard.queries.boards.listing import BoardKey, board_key_of
from leaderboard.queries.runs import details, fixes, tags, task_records, tasks
from leaderboard.views.refusals import reading_page, reasons
from leaderboard.views.sections import Context, breakdown_parts, contrast_parts, page_of, shown_ks

_TASKS = 120
_FINDINGS = 10
_MOST_PAIRS = 100


@reading_page
def listing(request: HttpRequest) -> HttpResponse:
    visible = Run.objects.visible_to(request.user)
    parameters = request.GET.copy()
    # There are dozens of baselines, which would crowd out the first models.
    parameters.setdefault("baseline", "false" if visible.exclude(origin=Run.Origin.BASELINE).exists() else "true")
    filters = details.RunFilter(parameters, visible.for_listing())
    if not filters.is_valid():
        raise ValidationError(filters.errors)
    context = {
        "parameters": parameters,
        "page": page_of(filters.qs, parameters),
        "domains": visible.order_by("domain").values_list("domain", flat=True).distinct()[:100],
        "statuses": Run.Status.values,
        "modes": MODES,
        "tags": [tag for tag in parameters.getlist("tag") if tag] or [""],
    } | _curve_parts(filters.qs, parameters)
    return render(request, "leaderboard/boards/runs.html", context | {"section": "runs"})


def _curve_parts(runs: QuerySet[Run], parameters: QueryDict) -> Context:
    """`over` names the tag of the curve. Left out, a list that is narrowed to a name or a tag takes the likeliest."""
    keys, asked = tags.numeric_keys(runs), [tag for tag in parameters.getlist("tag") if tag]
    likeliest = [key for key in asked if key in keys] or (keys if asked or parameters.get("name") else [])
    over = parameters.get("over") or next(iter(likeliest), "")
    if not over:
        return {"numeric_tags": keys}
    curves, left_out = tags.curves_over(runs, over)
    chart = charts.over_tag(curves, over) if curves else None
    return {"numeric_tags": sorted({*keys, over}), "over": over, "curve_chart": chart, "left_out": left_out}


@reading_page
def run(request: HttpRequest, pk: int) -> HttpResponse:
    shown = details.visible_run(request.user, pk)
    is_open = details.is_open(shown, request.user)
    context = {"run": shown, "is_open": is_open, "settings": details.settings_in_words(shown, with_seeds=is_open)}
    context |= {"key": BoardKey.of(shown), "board_key": board_key_of(shown)}
    if estimates := shown.scores.estimates:
        context |= breakdown_parts([shown], 1, is_open=is_open) | {"ks": shown_ks(len(estimates))}
        context["curves"] = charts.curves([shown], shown.scores.floor) if len(estimates) > 1 else None
    if is_open:
        findings = page_of(shown.findings.all(), request.GET, _FINDINGS, "findings")
        only = SolvedQuery.read(request.GET).get("solved")
        context |= {
            "only": only,
            "page": page_of(details.task_lines(shown, only), request.GET, _TASKS),
            "findings": findings,
            "located": details.located(shown, list(findings)),
            "passes": details.passes_said_and_found(shown) if shown.status == Run.Status.MISMATCHED else None,
            "claimed_scores": details.claimed_scores(shown),
            "finding_counts": details.finding_counts(shown),
            "losses": fixes.losses(fixes.ranked_fixes(shown, published.current())),
            "rules": fixes.rules_broken(shown),
            "causes": details.causes_of(shown),
            "flags": [(flag, count, FLAGS.get(flag, "")) for flag, count in shown.breakdowns.flags.items()],
        }
    return render(request, "leaderboard/boards/run.html", context | {"section": "runs"})


@reading_page
def run_on_task(request: HttpRequest, pk: int, task: int) -> HttpResponse:
    """Opens a run's trial of a task. With `?b=RUN`, the trial opens beside a pass by that run."""
    shown, rival = tasks.visible_task(request.user, task), OpenPairQuery.read(request.GET).get("b")
    trial = tasks.telling_trial(request.user, pk, shown)
    if rival is None:
        return redirect(trial)
    return redirect("side-by-side", trial.pk, tasks.telling_trial(request.user, rival, shown, passed=True).pk)


@reading_page
def task(request: HttpRequest, pk: int) -> HttpResponse:
    shown = tasks.visible_task(request.user, pk)
    played = tasks.played(shown)
    page = page_of(tasks.runs_on(request.user, played), request.GET)
    records = task_records.records(published.current(), played)
    context = {"task": shown, "profile": tasks.profile(shown), "records": records, "page": page}
    context |= {"attempts": tasks.attempts(list(page), played), "board_key": task_records.board_key_of(shown, records)}
    context["checks"] = [CHECKS.get(each, each) for each in shown.definition.basis]
    return render(request, "leaderboard/boards/task.html", context | {"section": "tasks"})


@reading_page
def model(request: HttpRequest, slug: str) -> HttpResponse:
    shown = get_object_or_404(LanguageModel.objects.published().select_related("organisation"), slug=slug)
    own = details.of_model(request.user, shown)
    context = {"model": shown, "runs": page_of(own, request.GET, name="runs"), "section": "runs"}
    context |= contrast_parts(modes.contrasts(own, 1), 1, request.GET) | {"holdouts": fresh.holdouts(own)}
    return render(request, "leaderboard/boards/model.html", context)


@reading_page
def compare(request: HttpRequest) -> HttpResponse:
    asked = OpenPairQuery.read(request.GET)
    chosen = [details.visible_run(request.user, asked[side]) for side in "ab" if side in asked]
    first = next(iter(chosen), None)
    context: Context = {"asked": asked, "rivals": rivals.rivals(request.user, first), "section": "compare"}
    context["board_key"] = board_key_of(first) if first else None
    if len(chosen) < 2:
        context["suggestions"] = rivals.suggestions(published.current(), first)
    else:
        try:
            comparison = comparisons.compare_runs(request.user, chosen[0], chosen[1], asked["k"])
        except ValidationError as error:
            return render(request, "leaderboard/boards/compare.html", context | {"reasons": reasons(error)}, status=400)
        context |= {
            "comparison": comparison,
            "chart": margins(comparison) if comparison.won or comparison.lost else None,
        }
        context["sides"] = zip(comparison.names, (comparison.a, comparison.b), comparison.estimates, strict=True)
        context["outcomes"] = zip(comparison.names, (comparison.won, comparison.lost), strict=True)
        context["changes"] = [("Grew", comparison.grown), ("Shrank", comparison.shrunk)]
        context["named"] = list(zip(comparison.names, chosen, strict=True))
        context["most_pairs"] = f":{_MOST_PAIRS}"
    return render(request, "leaderboard/boards/compare.html", context)
