"""Commands that need no database. Each module has `add_arguments(parser)` and `run(args) -> exit code`."""


class CommandError(Exception):
    """Ends a command with a plain message and exit code 2."""
