"""A run or a trial as one HTML file, drawn from the site's templates. It reads no database and makes no request."""

import base64
import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cache
from typing import Any, NamedTuple

from django.conf import settings
from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from harness.audit.auditor import Report, TrialReport
from harness.audit.findings import Finding
from harness.explain.fixes import BLAMES, FailureGroup, Fix
from harness.explain.reviews import ModelReview
from harness.report.recorded import ShownRun, ShownTask
from harness.report.story import TrialStory
from leaderboard.markdown import Markdown

FINDINGS_SHOWN = 5
_IMPORT = re.compile(r'^import .* from "\./(.+)";\n', re.MULTILINE)
_POLICY = re.compile(r'(?<=<section id="policy">).*?(?=</section>)', re.DOTALL)
#: The templates' indentation, outside the elements that show theirs.
_INDENT = re.compile(r'(<pre\b.*?</pre>|<p class="plain">.*?</p>|<blockquote>.*?</blockquote>)|(\n)\s+', re.DOTALL)
_STYLE_SHEET = re.compile(r"leaderboard/css/[\w-]+\.css")


class DrawnTrial(NamedTuple):
    #: Its place in the results file, which is its address in the report.
    position: int
    run: ShownRun
    task: ShownTask | None
    report: TrialReport
    body: SafeString


class LinkedFix(NamedTuple):
    fix: Fix
    #: Empty for the agent's own.
    lost_to: str
    trials: list[DrawnTrial]


def report_of_trial(story: TrialStory, stored_reviews: list[ModelReview]) -> str:
    return _page([_drawn(0, story, stored_reviews=stored_reviews)])


def report_of_run(report: Report, stories: Iterable[tuple[int, TrialStory]]) -> str:
    """The whole run's summary, and these trials of it, each given with its position."""
    trials = [_drawn(position, story) for position, story in stories]
    policies: dict[str, int] = {}
    if len(trials) > 1:
        trials = [trial._replace(body=_without_policy(trial.body, policies)) for trial in trials]
    by_group, by_code = defaultdict(list), defaultdict[str, list[Finding]](list)
    for trial in trials:
        by_group[trial.report.failure_group].append(trial)
    for finding in report.findings:
        by_code[finding.code].append(finding)
    rules = Counter(rule for trial in report.trials for rule in sorted({each.rule for each in trial.violations}))
    fixes = [
        LinkedFix(fix, "" if fix.blame == "agent" else BLAMES[fix.blame], by_group[FailureGroup(fix.blame, fix.group)])
        for fix in report.fixes
    ]
    return _page(
        trials,
        summary=report,
        policies=[SafeString(policy) for policy in policies],
        scores=list(report.pass_k.items())[:4],
        task_count=len({trial.task_id for trial in report.trials if trial.task_id}),
        agents_fixes=[each for each in fixes if not each.lost_to],
        others_fixes=[each for each in fixes if each.lost_to],
        rules=rules.most_common(),
        findings=[(code, len(found), found[:FINDINGS_SHOWN]) for code, found in by_code.items()],
    )


def _drawn(position: int, story: TrialStory, **context: Any) -> DrawnTrial:
    context |= {"story": story, "markdown": Markdown()}
    body = render_to_string("leaderboard/viewer/trial_body.html", context)
    return DrawnTrial(position, story.run, story.task, story.report, SafeString(_INDENT.sub(r"\1\2", body)))


def _without_policy(body: str, policies: dict[str, int]) -> SafeString:
    """Trials share their policy, which is a quarter of a page. It goes in `policies`, and the script puts it back."""

    def stand_in(found: re.Match[str]) -> str:
        return f'<i data-policy="{policies.setdefault(found[0], len(policies))}"></i>'

    return SafeString(_POLICY.sub(stand_in, body))


def _page(trials: list[DrawnTrial], **context: Any) -> str:
    script = _script("trial.js" if len(trials) == 1 else "report.js")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    context |= {"trials": trials, "run": trials[0].run, "styles": _styles(), "script": script, "digest": digest}
    return render_to_string("leaderboard/report/report.html", context)


@cache
def _styles() -> SafeString:
    """Every sheet that a trial's page may link to, and the summary's."""
    pages = (_read(f"templates/leaderboard/{name}.html") for name in ("base", "viewer/trial"))
    sheets = [*_STYLE_SHEET.findall("".join(pages)), "leaderboard/css/report.css"]
    return SafeString("".join(_read(f"static/{sheet}") for sheet in sheets))


@cache
def _script(name: str) -> SafeString:
    """A module, with those that it imports written out in their places. No two of them may import the same one."""
    return SafeString(_IMPORT.sub(lambda found: _script(found[1]), _read(f"static/leaderboard/js/{name}")))


def _read(path: str) -> str:
    return (settings.PAGES / path).read_text(encoding="utf-8")
