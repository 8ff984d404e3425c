"""Keeps secrets out of the logs."""

import logging
import re

from harness.results.secrets import REMOVED, Scrubber, held_in_environment

_PASSWORD_IN_URL = re.compile(r"(?<=://)[^/@\s]+(?=@)")
_TOKEN_IN_PATH = re.compile(r"(/(?:setup|reset)/)\S+")


class ScrubbedFormatter(logging.Formatter):
    def __init__(self, *args: object, **kwargs: object) -> None:
        super().__init__(*args, **kwargs)  # type: ignore[arg-type]
        self._scrubber = Scrubber()
        self._secrets = held_in_environment()

    def format(self, record: logging.LogRecord) -> str:
        line = self._scrubber.text(super().format(record))
        for secret in self._secrets:
            line = line.replace(secret, REMOVED)
        return _TOKEN_IN_PATH.sub(rf"\1{REMOVED}", _PASSWORD_IN_URL.sub(REMOVED, line))
