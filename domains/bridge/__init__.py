"""The domains of the user's own tau2 installation, which runs in a child process.

`installation` finds them, `domain` stands for one, and `remote` runs its calls through `process`. `child` is the code
that runs under the other Python. `recording` keeps one trial's answers, so that its page needs no installation.
"""

from domains.data import DataError

VARIABLE = "TAUBOARD_TAU2"


class BridgeError(DataError):
    """The installation cannot do what was asked: it is broken, lacks something, or was stopped at a limit."""
