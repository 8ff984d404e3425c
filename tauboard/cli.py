"""The `tauboard` command. Django is loaded only for the commands that need it."""

import atexit
import gc
import os
import sys
from argparse import ArgumentParser
from importlib import import_module

#: These live in harness.commands.
STANDALONE = {
    "verify": "Replay results files and audit them",
    "compare": "Test whether a new results file is worse than a base",
    "play": "Play a hosted run on a site, with your own agent",
    "fetch_data": "Put the benchmark's data in the cache",
    "generate_tasks": "Compose fresh telecom tasks",
    "check_domain": "Check a domain's tasks and tools",
}
#: It draws the site's templates, so it loads Django.
REPORT = {"report": "Write a results file as one HTML page, which needs no server"}
SITE = {
    "serve": "Start the web server and a worker",
    "worker": "Start Celery workers alone",
    "import_results": "Verify, store and publish results files",
    "import_claims": "Read official submission.json files as claims",
    "import_official": "Import the official leaderboard, and check its claims against their transcripts",
    "run_benchmark": "Run a model on the benchmark",
    "host_run": "Grant an account a hosted run, which its own agent plays here",
    "export_results": "Write a run as a results file, chats or CSV (given a file, it needs no database)",
    "review": "Ask a model who was at fault in each failure (given a file, it needs no database)",
    "reverify": "Verify stored runs again, and report what moved",
    "backup": "Write a SQLite site to one file",
    "restore": "Replace a SQLite site with a backup",
    "create_token": "Print a new API token for an account",
}
#: Django's commands that use the database, and whether each needs a site that is already there.
DJANGO_COMMANDS = {
    "createsuperuser": False,
    "shell": False,
    "runserver": False,
    "changepassword": True,
}


def main() -> None:
    name = sys.argv[1] if len(sys.argv) > 1 else "--help"
    if name == "run":
        # So that a `tau2 run` command needs only its first word changed.
        name = sys.argv[1] = "run_benchmark"
    if name in ("-h", "--help"):
        print(_usage())
    elif name in STANDALONE or (name == "export_results" and _exports_a_file(sys.argv[2:])):
        sys.exit(_run_standalone(name, sys.argv[2:]))
    else:
        _run_in_django(name)


def _exports_a_file(arguments: list[str]) -> bool:
    from harness.commands import export_results

    parser = ArgumentParser(prog="tauboard export_results", description=export_results.__doc__)
    export_results.add_arguments(parser)
    return not export_results.names_a_run(parser.parse_known_args(arguments)[0].source)


def _run_in_django(name: str) -> None:
    # Most of what a command makes, it keeps: modules and parsed data. The collector would walk them over and over,
    # and several times more as the process ends.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "tauboard.settings")
    import django
    from django.core.management import CommandError, execute_from_command_line

    from leaderboard.management.base import open_site, plain_errors
    from leaderboard.services.site.home import prepare_home

    try:
        with plain_errors():
            django.setup()
            if name in DJANGO_COMMANDS:
                open_site(must_exist=DJANGO_COMMANDS[name])
            elif name == "migrate":
                prepare_home()
            execute_from_command_line(["tauboard", *sys.argv[1:]])
    except CommandError as error:
        print(f"tauboard {name}: {error}", file=sys.stderr)
        sys.exit(error.returncode)


def _usage() -> str:
    def section(title: str, commands: dict[str, str]) -> str:
        return "\n".join([title, *(f"  {name:<16}{summary}" for name, summary in commands.items())])

    return "\n\n".join(
        [
            "usage: tauboard COMMAND [--help]",
            section("With no database:", STANDALONE | REPORT),
            section("On the site's database:", SITE),
            "`tauboard help` lists Django's own commands too.",
        ]
    )


def _run_standalone(name: str, arguments: list[str]) -> int:
    # Modules, parsed databases and trials hold few cycles, and the collector would walk them again and again.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    from domains.data import DataError
    from domains.registry import UnknownDomainError
    from harness.commands import CommandError

    command = import_module(f"harness.commands.{name}")
    parser = ArgumentParser(prog=f"tauboard {name}", description=command.__doc__)
    command.add_arguments(parser)
    try:
        return int(command.run(parser.parse_args(arguments)))
    except (CommandError, DataError, UnknownDomainError) as error:
        print(f"tauboard {name}: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
