"""Finds the JSON documents in a file, a folder or an archive, and in the archives that those hold."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from harness.results.formats import kinds
from harness.results.formats.unpacking import Budget, Content, Member, Opener, archive, kind_of, readable
from harness.results.limits import MAX_ARCHIVE_DEPTH, LimitError, UnreadableError

Loader = Callable[[], bytes]
SUBMISSION = "submission.json"
_LISTED_FOR_A_REASON = 20
_COMPRESSED = (".gz", ".bz2", ".xz", ".zst")
_LITTER = ("__MACOSX", ".DS_Store", "Thumbs.db", "desktop.ini")


class Document(NamedTuple):
    name: str
    load: Loader
    #: The files of `simulations/` by name, for a run in the folder form. None is held in memory.
    parts: Sequence[tuple[str, Loader]] = ()
    #: False where its name does not say JSON, so that a fault in it may only mean that it is something else.
    is_named_json: bool = True
    is_submission: bool = False


class PassedOver(NamedTuple):
    """A file that holds no run."""

    name: str
    reason: str


class NotResultsError(UnreadableError):
    def __init__(self, why: str, advice: str = kinds.WHAT_TO_SEND) -> None:
        #: Enough for a file that lies beside runs, where nothing else need be sent.
        self.brief = f"It is not a τ-bench results file: {why}."
        super().__init__(f"{self.brief} {advice}")


def documents(path: Path, name: str, budget: Budget | None = None) -> Iterator[Document | PassedOver]:
    """Each file at a path, as a document or with why it is none. One can be loaded until the next is asked for.

    Raises `UnreadableError` if the path itself is no JSON, folder or archive.
    """
    with readable():
        if path.is_dir():
            yield from _among(_members(path, "**/*"), str(Path(name)), budget, 0)
            return
        budget = budget or Budget()
        beside = _members(path.parent, "simulations/*") if path.name.startswith("results") else []
        parts = [_part(member, budget) for member in beside if _is_json(member)]
        yield from _inside(_opener(path), Document(name, bytes, parts), budget, 0)


def abridged(files: list[PassedOver]) -> list[PassedOver]:
    """The files by reason, with a count for those past the first few, as a voice run has thousands of recordings."""
    names: dict[str, list[str]] = defaultdict(list)
    for file in files:
        names[file.reason].append(file.name)
    for alike in names.values():
        if len(alike) > _LISTED_FOR_A_REASON + 1:
            alike[_LISTED_FOR_A_REASON:] = [f"{len(alike) - _LISTED_FOR_A_REASON:,} more files"]
    return [PassedOver(name, reason) for reason, alike in names.items() for name in alike]


def as_text(name: str) -> str:
    """A file's name as text that can be printed and stored, though it may hold bytes that are not UTF-8."""
    return name.encode(errors="replace").decode()


def unpacks_beyond(path: Path, limit: int) -> bool:
    """Whether a file unpacks to more than the limit. It is unpacked that far, since stated sizes may be false."""
    try:
        for document in documents(path, "", Budget(limit)):
            if isinstance(document, Document):
                for load in (document.load, *(load for _, load in document.parts)):
                    _load_within_limits(load)
    except UnreadableError as error:
        return isinstance(error, LimitError)
    return False


def _load_within_limits(load: Loader) -> None:
    try:
        load()
    except UnreadableError as error:
        if isinstance(error, LimitError):
            raise


def _inside(opener: Opener, document: Document, budget: Budget, depth: int) -> Iterator[Document | PassedOver]:
    """The document itself, with its content, or else what it holds as an archive."""
    kind = kind_of(opener)
    if kind == kinds.JSON:
        yield document._replace(load=Content(opener, budget))
        return
    if kind not in (kinds.ZIP, kinds.TAR):
        raise NotResultsError(f"it is {kind}")
    if depth == MAX_ARCHIVE_DEPTH:
        raise LimitError(f"Its archives are nested too deeply: the limit is {MAX_ARCHIVE_DEPTH} levels.")
    with archive(opener, kind, budget) as members:
        if any(str(member.path) in ("[Content_Types].xml", "META-INF/manifest.xml") for member in members):
            raise NotResultsError("it is a spreadsheet or another office document")
        yield from _among(members, document.name, budget, depth + 1)


def _among(members: list[Member], name: str, shared: Budget | None, depth: int) -> Iterator[Document | PassedOver]:
    """Each run of a folder has a budget of its own, and those of an archive share one."""
    headers = {member.path.parent: member for member in members if _is_header(member)}
    parts: dict[PurePosixPath, list[Member]] = defaultdict(list)
    others: list[Member] = []
    for member in members:
        folder = member.path.parent
        is_part = folder.name == "simulations" and folder.parent in headers and _is_json(member)
        (parts[folder.parent] if is_part else others).append(member)
    hidden = set()
    for member in others:
        path, budget = member.path, shared or Budget()
        label = as_text(f"{name}/{path}")
        if any(part in _LITTER or part.startswith("._") for part in path.parts):
            continue
        if top := _hidden_part(path):
            if top not in hidden:
                hidden.add(top)
                yield PassedOver(as_text(f"{name}/{top}"), "It is hidden, as its name begins with a dot.")
        elif not member.open:
            yield PassedOver(label, "It is a link, or something else that is not a file.")
        else:
            own = [_part(part, budget) for part in parts[path.parent]] if headers.get(path.parent) is member else []
            document = Document(label, bytes, own, _is_json(member), path.name == SUBMISSION)
            try:
                yield from _inside(member.open, document, budget, depth)
            except NotResultsError as error:
                # One that is called JSON was surely meant as a run, so it is refused and not just listed.
                refused = UnreadableError(error) if document.is_named_json else error
                yield Document(label, partial(_refuse, refused))
            except UnreadableError as error:
                yield Document(label, partial(_refuse, error))


def _refuse(error: UnreadableError) -> bytes:
    """Stands for a file that cannot be opened, which must not cost the others."""
    raise error


def _members(folder: Path, pattern: str) -> list[Member]:
    return [
        Member(PurePosixPath(file.relative_to(folder).as_posix()), _opener(file) if file.is_file() else None)
        for file in sorted(folder.glob(pattern))
        if file.is_symlink() or not file.is_dir()
    ]


def _opener(path: Path) -> Opener:
    return lambda: path.open("rb")


def _part(member: Member, budget: Budget) -> tuple[str, Loader]:
    assert member.open
    return as_text(member.path.name), Content(member.open, budget)


def _hidden_part(path: PurePosixPath) -> str:
    """The path as far as its first hidden name, if it has one."""
    depth = next((at for at, part in enumerate(path.parts, 1) if part.startswith(".") and part != ".."), 0)
    return "/".join(path.parts[:depth])


def _uncompressed_name(member: Member) -> str:
    return (member.path.stem if member.path.suffix.lower() in _COMPRESSED else member.path.name).lower()


def _is_json(member: Member) -> bool:
    is_named = _uncompressed_name(member).endswith((".json", ".jsonl", ".ndjson"))
    return bool(member.open) and is_named and not _hidden_part(member.path)


def _is_header(member: Member) -> bool:
    return _is_json(member) and _uncompressed_name(member) == "results.json"
