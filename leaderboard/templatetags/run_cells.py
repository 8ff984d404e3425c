"""The cells of a run's row. Tables of runs have too many for the template language to draw in time."""

from collections.abc import Callable, Iterable
from html import escape

from django import template
from django.utils.safestring import SafeString

from harness.scoring.statistics import Estimate
from leaderboard.models import Run
from leaderboard.queries.boards.listing import BoardKey
from leaderboard.queries.boards.ranking import RankedRun
from leaderboard.queries.site.addresses import address
from leaderboard.templatetags.figures import UNKNOWN, dollars, p_value, status_badge, whole, with_interval

register = template.Library()
#: Each column's class, and its text.
_COLUMNS: dict[str, tuple[str, Callable[[Run], object]]] = {
    "board": ("name", BoardKey.of),
    "maker": ("short", lambda run: run.maker),
    "effort": ("short", lambda run: run.reasoning_effort),
    "simulator": ("short", lambda run: run.simulator_name),
    "tasks": ("num", lambda run: whole(run.task_count)),
    "trials": ("num", lambda run: whole(run.trial_count)),
    "cost": ("num", lambda run: dollars(run.agent_cost)),
    "cost_per_pass": ("num", lambda run: dollars(run.cost_per_pass)),
    "turns": ("num", lambda run: whole(run.mean_turns)),
    "date": ("num date", lambda run: run.date),
}


@register.filter
def cells(run: Run, columns: str) -> SafeString:
    found = (_COLUMNS[name] for name in columns.split())
    return SafeString("".join(f'<td class="{kind}">{escape(str(text(run) or UNKNOWN))}</td>' for kind, text in found))


@register.filter
def name_cell(run: Run, name: str = "") -> SafeString:
    link = f'<a href="{address("run", run.pk)}">{escape(name or run.name)}</a>'
    return SafeString(f'<th scope="row" class="name">{link}</th>')


@register.filter
def status_cell(run: Run) -> SafeString:
    badge: str = status_badge(run.status)
    if run.is_baseline:
        badge = '<span class="badge">baseline</span>'
    elif run.reproduced and run.status == Run.Status.VERIFIED:
        badge = '<span class="badge good" title="Verified, and a rerun here agreed">✓✓ reproduced</span>'
    private = "" if run.is_public else ' <span class="badge">private</span>'
    return SafeString(f"<td>{badge}{private}</td>")


@register.filter
def rank_cell(entry: RankedRun) -> SafeString:
    tie = ""
    if entry.above and (behind := entry.behind) and not behind.is_real:
        words = escape(f"Statistically tied with {entry.above.name} ({p_value(behind.p_value)})")
        pair = f"a={entry.above.pk}&amp;b={entry.run.pk}&amp;k={entry.k}"
        tie = f' <a href="{address("compare")}?{pair}" title="{words}">≈</a>'
    return SafeString(f'<td class="rank">{entry.rank or UNKNOWN}{tie}</td>')


@register.filter
def estimate(run: Run, k: int) -> Estimate | None:
    return run.scores.estimates.get(k)


@register.simple_tag
def score_cells(run: Run, ks: Iterable[int] = (1,), drawn: int = 0) -> SafeString:
    """pass^k for each k, linked to the run's trials. The one that is `drawn` has its interval as a bar as well."""
    page, found = address("run", run.pk), []
    for k in ks:
        score = run.scores.estimates.get(k)
        link = f'<a href="{page}#tasks">{with_interval(score)}</a>' if score else f"<b>{UNKNOWN}</b>"
        found.append(f'<td class="score">{link}</td>')
        if k == drawn:
            ends = f"--low:{score.low:.1%};--at:{score.value:.1%};--high:{score.high:.1%}" if score else ""
            found.append(f'<td class="range"><i style="{ends}"></i></td>' if score else '<td class="range"></td>')
    return SafeString("".join(found))
