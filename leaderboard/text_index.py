"""The database's own full-text index of transcripts: FTS5 in SQLite, and a tsvector under GIN in PostgreSQL.

It holds terms and no text, and knows nothing of who may see what. It only rules transcripts out.
"""

import zlib
from collections.abc import Iterable
from typing import Any, NamedTuple

from django.db import connection

from harness.report.sought_text import passages
from harness.results.formats.stored import unpack
from harness.results.trajectory import Trajectory

TABLE = "leaderboard_text_index_2"
#: Its name until it holds every stored transcript.
DRAFT = f"{TABLE}_draft"
_TRIALS = "leaderboard_trial"
#: More terms rule out little more, and each takes time.
MAX_TERMS = 32
#: A trial's id, its task's id in the benchmark, and its packed transcript.
Entry = tuple[int, str, bytes | memoryview]
#: The fields of a `Trial` that give an `Entry`.
ENTRY = ("pk", "task_key", "transcript__packed")


class _Dialect(NamedTuple):
    create: tuple[str, ...]
    add: str
    remove: str
    remove_all: str
    match: str
    both: str
    order: str


_DIALECTS = {
    "sqlite": _Dialect(
        create=("CREATE VIRTUAL TABLE IF NOT EXISTS {0} USING fts5(terms, content='', detail=none, tokenize=ascii)",),
        add="INSERT INTO {0} (terms, rowid) VALUES (%s, %s)",
        # A table with no content must be told the terms to forget, and only of a row that it has.
        remove="INSERT INTO {0} ({0}, rowid, terms) SELECT 'delete', id, %s FROM {0}_docsize WHERE id = %s",
        remove_all="INSERT INTO {0} ({0}) SELECT 'delete-all'",
        match="{0} MATCH %s",
        both=" AND ",
        order="rowid",
    ),
    "postgresql": _Dialect(
        create=(
            "CREATE TABLE IF NOT EXISTS {0} (rowid bigint PRIMARY KEY, terms tsvector NOT NULL)",
            "CREATE INDEX IF NOT EXISTS {1}_terms ON {0} USING gin (terms)",
        ),
        add="INSERT INTO {0} (terms, rowid) VALUES (%s::tsvector, %s) "
        "ON CONFLICT (rowid) DO UPDATE SET terms = excluded.terms",
        remove="DELETE FROM {0} WHERE rowid = %s",
        remove_all="DELETE FROM {0}",
        match="terms @@ %s::tsquery",
        both=" & ",
        # Or, under a LIMIT, the planner would walk the ids and test each row in place of using GIN.
        order="rowid + 0",
    ),
}


def add(entries: Iterable[Entry], table: str = TABLE) -> None:
    with connection.cursor() as cursor:
        cursor.executemany(_dialect().add.format(table), _with_terms(entries))


def remove(entries: Iterable[Entry]) -> None:
    """Takes the entries as they were added."""
    rows = _with_terms(entries) if connection.vendor == "sqlite" else ([pk] for pk, _, _ in entries)
    with connection.cursor() as cursor:
        cursor.executemany(_dialect().remove.format(TABLE), rows)  # type: ignore[arg-type]


def empty_if_no_trials(**_: object) -> None:
    """Follows Django's `flush`, which empties only the tables of models, and then gives out their ids again."""
    if {TABLE, _TRIALS} <= set(connection.introspection.table_names()):
        with connection.cursor() as cursor:
            cursor.execute(f"{_dialect().remove_all.format(TABLE)} WHERE NOT EXISTS (SELECT 1 FROM {_TRIALS})")


def may_hold(text: str, first: int, last: int, task_key: str | None, limit: int) -> list[int] | None:
    """The first ids in this range of trials that may hold the text. None for a text too short to have a term."""
    if not (terms := _terms_of(text).split()):
        return None
    terms = terms[-MAX_TERMS:] + ([] if task_key is None else [_task_term(task_key)])
    dialect = _dialect()
    with connection.cursor() as cursor:
        cursor.execute(
            f"SELECT rowid FROM {TABLE} WHERE {dialect.match.format(TABLE)} AND rowid BETWEEN %s AND %s "
            f"ORDER BY {dialect.order} LIMIT %s",
            [dialect.both.join(terms), first, last, limit],
        )
        return [pk for (pk,) in cursor.fetchall()]


def exists() -> bool:
    return TABLE in connection.introspection.table_names()


def lock() -> None:
    """Keeps other machines from the draft until this transaction ends. In SQLite, the transaction does that itself."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock(%s)", [zlib.crc32(TABLE.encode())])


def open_draft() -> int:
    """Creates the draft, unless an earlier try left one. Gives the last id that it holds."""
    with connection.cursor() as cursor:
        for statement in _dialect().create:
            cursor.execute(statement.format(DRAFT, TABLE))
        cursor.execute(f"SELECT rowid FROM {DRAFT} ORDER BY rowid DESC LIMIT 1")
        return next((pk for (pk,) in cursor.fetchall()), 0)


def finish_draft() -> None:
    with connection.cursor() as cursor:
        cursor.execute(f"ALTER TABLE {DRAFT} RENAME TO {TABLE}")


def _with_terms(entries: Iterable[Entry]) -> Any:
    return ([_terms(task_key, packed), pk] for pk, task_key, packed in entries if packed)


def _terms(task_key: str, packed: bytes | memoryview) -> str:
    said = dict.fromkeys(text for _, text in passages(unpack(packed, Trajectory).messages))
    return _terms_of("\n".join(said)) + _task_term(task_key)


def _terms_of(text: str) -> str:
    # Loaded late: NumPy would add a tenth of a second to every command.
    from harness.report.text_terms import terms_of

    return terms_of(text)


def _task_term(task_key: str) -> str:
    """So that a search of one task's runs is not given a common text's every hit on the site."""
    return f"task{zlib.crc32(task_key.encode()):x}"


def _dialect() -> _Dialect:
    return _DIALECTS[connection.vendor]
