import json
import tempfile
from pathlib import Path

from harness.audit.auditor import audit
from harness.results import formats
from harness.results.formats import Refusal
from harness.results.limits import UnreadableError


def outcomes(path, **options):
    """A report or a refusal for each run at a path."""
    found = []
    for each in formats.read(path, **options):
        try:
            found.append(each if isinstance(each, Refusal) else audit(each))
        except UnreadableError as error:
            found.append(Refusal(each.name, str(error)))
    return found


def verify(content, **options):
    """Of one run, given as a path, bytes or a JSON value."""
    if isinstance(content, Path):
        [outcome] = outcomes(content, **options)
        return outcome
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "run.json")
        path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
        return verify(path, **options)


def codes(report):
    return {finding.code for finding in report.findings}


def places(report, code):
    return [(each.task_id, each.trial, each.turn) for each in report.findings if each.code == code]


def verdict(report):
    """All that a report says, but for the file's name."""
    return report.domain, report.edition, report.split, report.status, report.pass_k, report.findings, report.trials
