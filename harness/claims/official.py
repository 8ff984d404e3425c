"""Reads the official leaderboard's submission.json files."""

import re
from contextlib import suppress
from datetime import date
from typing import Any

import msgspec
from msgspec import Struct

from harness.claims import locations
from harness.claims.figures import Figures, figures_of
from harness.claims.statement import Statement
from harness.results.limits import UnreadableError, check_count

MAX_BYTES = 1024**2
MAX_DOMAINS = 50
LEADERBOARD = "https://github.com/sierra-research/tau2-bench/tree/main/web/leaderboard/public/submissions"
#: The τ²-bench paper, whose runs have 4 trials a task.
_PAPER, _PAPER_TRIALS = "arxiv.org/abs/2506.07982", 4
_SAME_COMPANY = {"alibaba": "qwen", "alibaba cloud": "qwen", "google deepmind": "google", "zhipu ai": "z.ai"}
_STATED_TRIALS = re.compile(r"(?<![\w.])([1-9][0-9]?) trials\b|_([1-9][0-9]?)trials\b")


class _Reference(Struct):
    url: str | None = None


class _Verification(Struct):
    modified_prompts: bool | None = None
    omitted_questions: bool | None = None
    details: str | None = None


class _Methodology(Struct):
    tau2_bench_version: str | None = None
    user_simulator: str | None = None
    notes: str | None = None
    verification: _Verification | None = None


class _File(Struct):
    model_name: str
    results: dict[str, dict[str, Any] | None]
    model_organization: str | None = None
    submitting_organization: str | None = None
    submission_date: str | None = None
    submission_type: str | None = None
    modality: str | None = None
    reasoning_effort: str | None = None
    trajectories_available: bool | None = None
    trajectory_files: dict[str, Any] | None = None
    references: list[_Reference] | None = None
    methodology: _Methodology | None = None


class OfficialSubmission(Struct, kw_only=True):
    model_name: str
    #: Who makes the model, and who sent the file.
    organisation: str
    submitter: str
    links: list[str]
    notes: str
    #: One for each domain that has a figure.
    statements: list[Statement]
    voice: bool = False
    #: Its agent or prompts are not the benchmark's, by its own word.
    is_custom: bool = False
    reasoning_effort: str = ""
    #: The name of each domain's file, or for voice its folder, as the submission gives it.
    transcripts: dict[str, str] = {}

    def linked(self, entry: str, base: str = locations.OFFICIAL) -> list[Statement]:
        """Its statements, each with the address of its transcripts as the entry of this name."""
        return [msgspec.structs.replace(s, transcripts_url=self._link(entry, s.domain, base)) for s in self.statements]

    def _link(self, entry: str, domain: str, base: str) -> str:
        with suppress(KeyError, UnreadableError):
            return locations.address_of(
                locations.of_transcripts(entry, self.transcripts[domain], voice=self.voice), base
            )
        return ""

    @property
    def figures(self) -> dict[str, Figures]:
        return {statement.domain: statement.figures for statement in self.statements}


def read(content: bytes) -> OfficialSubmission:
    """Decodes a submission.json. Raises `UnreadableError`. The contact in the file is never read."""
    check_count(len(content), MAX_BYTES, "bytes")
    try:
        file = msgspec.json.decode(content.removeprefix(b"\xef\xbb\xbf"), type=_File)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise UnreadableError(f"It is not an official submission.json: {error}") from error
    if not file.model_name.strip():
        raise UnreadableError("Its `model_name` is empty.")
    check_count(max(len(file.results), len(file.trajectory_files or {})), MAX_DOMAINS, "domains")
    method = file.methodology or _Methodology()
    links = [each.url for each in file.references or [] if each.url and re.match(r"https?://\S+\Z", each.url)]
    figures = {domain: _figures(domain, result or {}) for domain, result in file.results.items()}
    listed = {} if file.trajectories_available is False else file.trajectory_files or {}
    return OfficialSubmission(
        model_name=file.model_name.strip(),
        organisation=file.model_organization or "",
        submitter=file.submitting_organization or "",
        links=links,
        notes=method.notes or "",
        statements=[_statement(file, method, links, domain, each) for domain, each in figures.items() if each],
        voice=file.modality == "voice",
        is_custom=_agent(file, method.verification or _Verification(), method.notes or "") == "custom",
        reasoning_effort=file.reasoning_effort or "",
        transcripts={domain: str(name) for domain, name in listed.items() if name},
    )


def _figures(domain: str, result: dict[str, Any]) -> Figures:
    series = {match[1]: value for name, value in result.items() if (match := re.fullmatch(r"pass_(\d+)", name))}
    try:
        return figures_of(series)
    except ValueError as error:
        raise UnreadableError(f"In `results.{domain}`: {error}") from error


def _statement(file: _File, method: _Methodology, links: list[str], domain: str, figures: Figures) -> Statement:
    checked = method.verification or _Verification()
    vendor, submitter = file.model_organization or "", file.submitting_organization or ""
    from_paper = any(_PAPER in link for link in links) and "from tau2-bench paper" in (method.notes or "")
    # Another party that files a linked report's figures, with no transcripts, passes on what the vendor measured.
    passed_on = bool(links) and not (from_paper or file.trajectories_available or file.modality == "voice")
    by_vendor = passed_on or _company(submitter) in ("", _company(vendor))
    retrieval = (file.results[domain] or {}).get("retrieval_config")
    return Statement(
        model_name=file.model_name.strip(),
        organisation=vendor,
        domain=domain,
        figures=figures,
        drops_zeros=True,
        measured_by="vendor" if by_vendor else "independent",
        measurer=vendor if by_vendor else submitter,
        source=f"Official τ-bench leaderboard, submitted by {submitter or 'an unnamed party'}",
        source_url=links[0] if links and by_vendor else LEADERBOARD,
        date=_date(file.submission_date),
        second_hand=from_paper,
        edition=_edition(domain, method.tau2_bench_version or ""),
        split="base" if checked.omitted_questions is False else "",
        mode="default" if file.submission_type == "standard" or from_paper else "",
        voice=file.modality == "voice",
        agent=_agent(file, checked, method.notes or ""),
        trials=_PAPER_TRIALS if from_paper else _trials(file, method, domain),
        simulator=method.user_simulator or "",
        reasoning_effort=file.reasoning_effort or "",
        retrieval=retrieval.strip() if isinstance(retrieval, str) else "",
        notes=method.notes or "",
    )


def _company(name: str) -> str:
    plain = name.strip().lower()
    return _SAME_COMPANY.get(plain, plain)


def _date(text: str | None) -> date | None:
    with suppress(ValueError):
        return date.fromisoformat((text or "")[:10])
    return None


def _edition(domain: str, version: str) -> str:
    if domain not in ("airline", "retail", "telecom"):
        return ""
    if version.startswith("original"):
        return "" if domain == "telecom" else "2024"
    if re.match(r"v?0\.(1\.|2\.0)", version):
        return "2025"
    if re.match(r"v?1\.0\.", version):
        return "2025" if domain == "telecom" else "2026"
    return ""


def _agent(file: _File, checked: _Verification, notes: str) -> str:
    added_to = checked.modified_prompts is None and "prompt addendum" in notes
    if file.submission_type == "custom" or checked.modified_prompts or added_to:
        return "custom"
    return "standard" if file.submission_type == "standard" or checked.modified_prompts is False else ""


def _trials(file: _File, method: _Methodology, domain: str) -> int | None:
    """From the name of the domain's transcripts, or else from notes that give just one number."""
    for text in (str((file.trajectory_files or {}).get(domain, "")), method.notes or ""):
        stated = {int(in_notes or in_name) for in_notes, in_name in _STATED_TRIALS.findall(text)}
        if len(stated) == 1:
            return stated.pop()
    return None
