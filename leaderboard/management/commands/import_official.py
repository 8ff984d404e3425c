import sys
from argparse import ArgumentParser
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from django.conf import settings
from django.core.management.base import CommandError
from rich.console import Console
from rich.filesize import decimal
from rich.markup import escape
from rich.progress import DownloadColumn, Progress, TransferSpeedColumn

from harness.claims.downloads import Download
from harness.claims.mirrors import Mirror, OnBytes, mirror_at
from harness.commands.terminal import printable, progress
from harness.results.formats import Refusal
from harness.results.limits import UnreadableError
from harness.wording import clipped, counted
from leaderboard.management.base import SiteCommand
from leaderboard.models import Run
from leaderboard.queries.claims import ledger
from leaderboard.queries.claims.verdicts import Assessment, ClaimVerdict
from leaderboard.services.claims import official_import
from leaderboard.services.claims.imports import claim_stating
from leaderboard.services.claims.official_plan import OfficialFilters, PlannedEntry, plan


class Command(SiteCommand):
    help = "Import the official leaderboard's claims, and check each against the transcripts that it lists."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        usual = settings.TAUBOARD_OFFICIAL_URL
        add("source", metavar="URL-OR-FOLDER", nargs="?", default=usual, help="where manifest.json is")
        add("--model", action="append", default=[], help="only entries with this in their or their model's name")
        add("--domain", action="append", default=[], help="only this domain; this and --model may be repeated")
        add("--modality", choices=("text", "voice"), default="")
        add("--max-size", type=float, metavar="MB", help="leave out the transcripts of any run that is larger")
        add("--claims-only", action="store_true", help="download no transcripts")
        add("--dry-run", action="store_true", help="show the sizes, and import nothing")
        add("--yes", "-y", action="store_true", help="do not ask before downloading, as when there is no terminal")

    def handle(self, *, source: str, **options: Any) -> None:
        largest = None if options["max_size"] is None else options["max_size"] * 1e6
        filters = OfficialFilters(
            options["model"], options["domain"], options["modality"], options["claims_only"], largest
        )
        try:
            mirror = mirror_at(source)
            entries = plan(mirror, filters, progress)
        except UnreadableError as error:
            raise CommandError(printable(f"The board cannot be read. {error}"), returncode=2) from error
        if not entries:
            raise CommandError("No entry of the board fits these filters.", returncode=2)
        self._show_plan(entries)
        refused = sum(self._refuse(refusal) for entry in entries for refusal in entry.refusals)
        try:
            if not options["dry_run"] and (options["yes"] or _agrees(entries)):
                refused += self._import(mirror, entries)
        except KeyboardInterrupt:
            raise CommandError("Stopped. The same command goes on from here.", returncode=130) from None
        if refused:
            message = f"{counted(refused, 'file')} could not be imported. The same command tries only those again."
            raise CommandError(message, returncode=2)

    def _show_plan(self, entries: Sequence[PlannedEntry]) -> None:
        for entry in entries:
            if downloads := entry.downloads:
                self._say(f"{_size(downloads):>16}  {entry.name} ({counted(len(downloads), 'run')})")
        listed = [each for entry in entries for each in entry.transcripts]
        downloads = [each for entry in entries for each in entry.downloads]
        claims, stored = sum(len(entry.statements) for entry in entries), sum(each.is_stored for each in listed)
        read = counted(sum(bool(entry.submission) for entry in entries), "submission")
        self._say(
            f"{read}, {counted(claims, 'claim')}. To fetch: {counted(len(downloads), 'run')}, {_size(downloads)}."
        )
        if stored:
            self._say(f"Skipping {counted(stored, 'run')} that this site already has.")
        if too_large := len(listed) - stored - len(downloads):
            self._say(f"Leaving out {counted(too_large, 'run')} not known to be within --max-size.")

    def _import(self, mirror: Mirror, entries: Sequence[PlannedEntry]) -> int:
        """How many files were refused."""
        meters, refused, runs = official_import.Meters(_transfer, progress), 0, Counter[str]()
        with official_import.download_folder() as folder:
            new = official_import.publish_claims(entries)
            busy = [entry.name for entry in entries if entry.downloads]
            for entry in entries:
                if entry.downloads:
                    self._say(f"[{busy.index(entry.name) + 1}/{len(busy)}] {entry.name}")
                for outcome in official_import.import_transcripts(mirror, entry, folder, meters):
                    if isinstance(outcome, Refusal):
                        refused += self._refuse(outcome)
                    else:
                        runs[outcome.run.status] += 1
                        self._say(f"  {outcome}")
                for each in _assessments([entry] if entry.downloads else []):
                    if each.transcripts:
                        reason = (each.basis or each.transcripts[0]).reason
                        self._say(f"  Claim {each.claim.pk} on {each.claim.domain}: {each.verdict}. {reason}")
        verdicts = Counter(each.verdict for each in _assessments(entries))
        standing = ", ".join(f"{verdicts[verdict]:,} {verdict}" for verdict in ClaimVerdict)
        self._say(f"Imported {counted(runs.total(), 'run')} and {counted(new, 'new claim')}. Claims: {standing}.")
        if unchecked := runs[Run.Status.UNCHECKED]:
            self._say(
                f"Kept unchecked: {counted(unchecked, 'run')}. For banking, set TAUBOARD_TAU2 to the Python of the "
                "tau2 release that played it, and run `tauboard reverify --unchecked`."
            )
        return refused

    def _say(self, line: str) -> None:
        self.stdout.write(printable(line))
        self.stdout.flush()

    def _refuse(self, refusal: Refusal) -> int:
        self.stderr.write(printable(f"{clipped(refusal.name, 150)}: refused. {refusal.reason}"))
        return 1


def _assessments(entries: Sequence[PlannedEntry]) -> list[Assessment]:
    """Of those of their claims that are public."""
    ids = dict.fromkeys(claim_stating(statement).pk for entry in entries for statement in entry.statements)
    public = ledger.current().claims if ids else {}
    return [public[pk] for pk in ids if pk in public]


def _size(downloads: Sequence[Download]) -> str:
    known = decimal(sum(each.size or 0 for each in downloads))
    if unknown := sum(each.size is None for each in downloads):
        return "size unknown" if unknown == len(downloads) else f"over {known}"
    return f"about {known}" if any(each.is_estimate for each in downloads) else known


def _agrees(entries: Sequence[PlannedEntry]) -> bool:
    if not (sys.stdin and sys.stdin.isatty() and any(entry.downloads for entry in entries)):
        return True
    try:
        return input("Go on? [Y/n] ").strip().lower() in ("", "y", "yes")
    except EOFError:
        return False


@contextmanager
def _transfer(name: str, size: int | None) -> Iterator[OnBytes]:
    columns = (*Progress.get_default_columns(), DownloadColumn(), TransferSpeedColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as bar:
        task = bar.add_task(escape(printable(clipped(name, 30))), total=size)
        yield lambda arrived: bar.advance(task, arrived)
