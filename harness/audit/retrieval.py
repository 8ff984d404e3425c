"""Settles the retrieval configuration of a run whose domain has a knowledge base."""

from domains.bridge import BridgeError
from domains.domain import Domain
from harness.audit.findings import Finding
from harness.audit.fingerprints import TextPrint, prints_of
from harness.results.trajectory import Settings
from harness.wording import shown


class UnknownRetrievalError(Exception):
    """A file's retrieval settings are not ones that can be replayed. The message says why."""


def narrowed(settings: Settings, editions: list[Domain]) -> tuple[list[Domain], list[Finding]]:
    """Of a domain's editions, those that have the run's configuration."""
    if not editions[0].retrieval:
        return editions, []
    if not settings.retrieval_config:
        return _by_policy(settings, editions)
    try:
        domain = editions[0].with_retrieval(settings.retrieval_config, settings.retrieval_options)
    except BridgeError as error:
        raise UnknownRetrievalError(f"It names {shown(settings.retrieval_config)}. {error}") from error
    changed = f"Its retrieval is {domain.retrieval} with settings of its own: {shown(settings.retrieval_options)}."
    return [domain], [Finding("retrieval_changed", changed)] if domain.is_adjusted else []


def _by_policy(settings: Settings, editions: list[Domain]) -> tuple[list[Domain], list[Finding]]:
    """Some configurations differ only in a reranker, and share a policy. Its searches cannot be repeated."""
    policy = TextPrint.of(settings.policy or "")
    if not (fitting := [each for each in editions if prints_of(each).policy == policy]):
        raise UnknownRetrievalError("The file names no `retrieval_config`, and has the policy of none.")
    if len(fitting) == 1:
        return fitting, []
    domain = max(fitting, key=lambda each: "reranker" in (each.retrieval or ""))
    names = " and ".join(each.retrieval or "" for each in fitting)
    message = f"The file names no retrieval configuration. Its policy is that of {names}."
    return [domain], [Finding("settings_unknown", message)]
