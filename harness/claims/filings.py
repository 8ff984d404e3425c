"""Finds each submission.json that lies beside runs, and checks its figures against them."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path, PurePath
from typing import Literal, NamedTuple

from msgspec import Struct

from domains.bridge.banking import retrieval_in
from harness.audit.auditor import Report
from harness.audit.findings import CODES
from harness.claims import official, proof
from harness.claims.figures import Figures
from harness.claims.settings import StatedSettings, modality_of, mode_of, retrieval_of, simulator_of
from harness.claims.statement import Statement
from harness.results.formats import Refusal
from harness.results.formats.containers import SUBMISSION, Document, as_text, documents
from harness.results.limits import UnreadableError
from harness.results.trajectory import Settings

_VERDICTS: dict[proof.Effect, Literal["confirmed", "contradicted", "unverified"]] = {
    "confirms": "confirmed",
    "contradicts": "contradicted",
    "": "unverified",
}


class FiledRun(NamedTuple):
    name: str
    report: Report
    settings: Settings


class FiledClaim(Struct):
    """A submission.json's figures on one domain, with what the runs beside it say of them."""

    file: str
    model: str
    domain: str
    figures: Figures
    verdict: Literal["confirmed", "contradicted", "unverified"]
    reason: str
    #: The run that the reason speaks of.
    run: str | None


class Filing:
    """A submission.json. The runs in its folder, at any depth, count as its model's."""

    def __init__(self, name: str, content: bytes) -> None:
        """Raises `UnreadableError`."""
        self.name, self.content, self.submission = name, content, official.read(content)
        self.runs: list[FiledRun] = []

    def mark(self, settings: Settings) -> None:
        """Makes a run a custom agent's, if the file says that it is. That must come before its audit."""
        settings.custom |= self.submission.is_custom

    def check(self, statement: Statement) -> FiledClaim:
        """One run that gives the figures confirms them, whatever other runs of the domain give."""
        weighed = [(*_weigh(statement, run), run.name) for run in self.runs if run.report.domain == statement.domain]
        best = min(weighed, key=lambda each: list(_VERDICTS).index(each[0]), default=None)
        effect, reason, run = best or ("", f"No {statement.domain} run lies beside it.", None)
        model, figures = statement.model_name, statement.figures
        return FiledClaim(self.name, model, statement.domain, figures, _VERDICTS[effect], reason, run)


def find(paths: Mapping[str, Path]) -> tuple[list[Filing], list[Refusal]]:
    """Each submission.json that is among these paths, given by name, or inside one; and those that are unreadable."""
    found, refusals = [], []
    for name, path in paths.items():
        # Where the path itself cannot be read, reading its runs gives the reason.
        with suppress(UnreadableError):
            for each in documents(path, as_text(name)):
                if isinstance(each, Document) and PurePath(each.name).name == SUBMISSION:
                    try:
                        found.append(Filing(each.name, each.load()))
                    except UnreadableError as error:
                        refusals.append(Refusal(each.name, str(error)))
    return found, refusals


def with_runs(paths: Mapping[str, Path]) -> Mapping[str, Path]:
    """The paths but for any submission.json. Alone it stays, to be refused as holding no run."""
    return {name: path for name, path in paths.items() if path.name != SUBMISSION or not path.is_file()} or paths


def nearest(filings: Iterable[Filing], run_name: str) -> Filing | None:
    """The one in the run's own folder, or else in the closest folder above it."""
    by_folder = {PurePath(filing.name).parent: filing for filing in filings}
    return next((by_folder[folder] for folder in PurePath(run_name).parents if folder in by_folder), None)


def _weigh(statement: Statement, run: FiledRun) -> tuple[proof.Effect, str]:
    """A setting that the file misstates keeps its runs from proving it, and does not shield it from them."""
    report = run.report
    codes = {each.code for each in report.findings if CODES[each.code] != "verified"}
    pass_k = {str(k): score for k, score in report.pass_k.items()}
    replayed = proof.ReplayedRun(report.status, report.split or "", pass_k, codes)
    effect, reason = proof.weigh(statement.figures, replayed, agent=statement.agent)
    stated = StatedSettings(
        {
            "modality": modality_of(voice=statement.voice),
            "edition": statement.edition,
            "split": statement.split,
            "mode": mode_of(statement.mode, voice=statement.voice),
            "retrieval": retrieval_of(statement.retrieval),
            "trials": str(statement.trials or ""),
            "user simulator": simulator_of(statement.simulator, voice=statement.voice),
        }
    )
    played = StatedSettings(
        {
            "modality": modality_of(run.settings.variant, voice=run.settings.voice),
            "edition": report.edition or "",
            "split": replayed.split,
            "mode": report.mode,
            "retrieval": retrieval_in(report.edition or ""),
            "trials": str(len(report.trials) // max(1, len({trial.task_id for trial in report.trials}))),
            "user simulator": "" if run.settings.solo else run.settings.user_llm or "",
        }
    )
    if effect and (conflicts := stated.conflicts(played, tuple(stated))):
        return ("", conflicts[0].sentence) if effect == "confirms" else (effect, f"{reason} {conflicts[0].sentence}")
    return effect, reason
