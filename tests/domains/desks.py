"""A service desk over a small, written-out database, so that every expected value can be worked out by hand."""

import json

from domains import registry
from domains.changes import changes_of
from domains.environment import Environment
from domains.state import State


class Desk:
    def __init__(self, name, edition, database):
        self.environment = Environment(registry.get(name, edition), State(database))

    def _call(self, tool, arguments):
        return self.environment.call("assistant", tool, arguments)

    def answer(self, tool, /, **arguments):
        """The output of a call that succeeds, parsed if it is a JSON object or list."""
        outcome = self._call(tool, arguments)
        assert not outcome.error, outcome.output
        return json.loads(outcome.output) if outcome.output.startswith(("[", "{")) else outcome.output

    def changes(self, tool, /, **arguments):
        """The new value of each field that a call changes. A removed field is None."""
        outcome = self._call(tool, arguments)
        assert not outcome.error, outcome.output
        return {change.label: change.after for change in changes_of(outcome.edits)}

    def refusal(self, tool, /, **arguments):
        """The output of a call that fails and changes nothing."""
        outcome = self._call(tool, arguments)
        assert (outcome.error, outcome.edits) == (True, [])
        return outcome.output
