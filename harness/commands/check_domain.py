"""Report a domain's failing expected actions, tasks that doing nothing passes, and tools that are not deterministic."""

import json
from argparse import ArgumentParser, Namespace

from domains import registry
from harness.audit.domain_checks import HARMLESS, DomainDefect, Kind, check_domain
from harness.commands import CommandError
from harness.wording import counted

HEADINGS: dict[Kind, str] = {
    "broken_task": "Tasks that cannot be set up or solved",
    "failing_write": "Expected writes that fail",
    "idle_pass": "Tasks that doing nothing passes",
    "against_policy": "Expected writes that break a rule of the policy",
    "broken_rule": "Rules that cannot be checked",
    "nondeterministic": "Tools that are not deterministic",
    "shared_write": "Writes to the shared database",
    "failing_read": "Expected reads that fail (harmless)",
    "untested": "Tools not tested for determinism",
}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="a built-in or installed domain")
    parser.add_argument("--edition", metavar="E", help="by default the newest")
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(args: Namespace) -> int:
    """Exit 0 if the domain is clean or has only harmless findings, and 1 otherwise."""
    try:
        domain = registry.get(args.name, args.edition)
    except registry.UnknownDomainError as error:
        raise CommandError(str(error)) from error
    findings = check_domain(domain)
    problems = sum(finding.kind not in HARMLESS for finding in findings)
    if args.json:
        summary = {"domain": domain.name, "edition": domain.edition, "tasks": len(domain.tasks), "problems": problems}
        print(json.dumps(summary | {"findings": [finding._asdict() for finding in findings]}))
    else:
        verdict = counted(problems, "problem") if problems else "no problems"
        print(f"{domain.name}, edition {domain.edition}: {len(domain.tasks):,} tasks, {verdict}")
        for kind, heading in HEADINGS.items():
            if group := [finding for finding in findings if finding.kind == kind]:
                print(f"\n{heading}: {len(group)}", *map(_line, group), sep="\n")
    return 1 if problems else 0


def _line(finding: DomainDefect) -> str:
    task = None if finding.task_id is None else f"task {finding.task_id}"
    return "  " + ": ".join(filter(None, (task, finding.tool, finding.message)))
