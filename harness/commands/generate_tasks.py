"""Compose fresh telecom tasks, prove each, and save them in the reference's task format."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from domains.files import replacing
from domains.tasks import Task
from domains.telecom import compose
from domains.telecom.issues import ISSUES, PERSONAS
from harness.commands import CommandError
from harness.results.formats.task_files import write_tasks
from harness.wording import counted


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--seed", type=int, required=True, help="the same seed gives the same tasks; keep it private")
    size = parser.add_mutually_exclusive_group(required=True)
    size.add_argument("--count", type=int, help="how many tasks")
    size.add_argument(
        "--like", metavar="SPLIT", help="match an official split's issue types, fault counts and personas"
    )
    parser.add_argument("--out", type=Path, required=True, metavar="FILE")
    parser.add_argument("--issue", nargs="+", action="extend", choices=list(ISSUES), help="only these issue types")
    parser.add_argument("--faults", nargs="+", action="extend", type=int, metavar="N", help="only this many faults")
    parser.add_argument("--persona", nargs="+", action="extend", choices=PERSONAS, help="only these personas")
    parser.add_argument("--no-variation", action="store_true", help="keep the official customer, ids, plan and usage")


def run(args: Namespace) -> int:
    try:
        tasks = _generate(args)
    except compose.RequestError as error:
        raise CommandError(str(error)) from error
    try:
        with replacing(args.out) as file:
            file.write(write_tasks(tasks))
    except OSError as error:
        raise CommandError(f"Cannot write {args.out}: {error.strerror}.") from error
    print(f"Wrote {counted(len(tasks), 'proved task')} to {args.out}.")
    return 0


def _generate(args: Namespace) -> list[Task]:
    filters = {"issues": args.issue or (), "fault_counts": args.faults or (), "personas": args.persona or ()}
    if args.like is None:
        return compose.generate(args.seed, args.count, vary=not args.no_variation, **filters)
    if any(filters.values()):
        raise CommandError("--like sets the mix itself, so it does not go with --issue, --faults or --persona.")
    return compose.generate_like(args.seed, args.like, vary=not args.no_variation)
