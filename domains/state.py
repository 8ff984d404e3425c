"""Copy-on-write state over one shared, parsed database."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import msgspec

Record = dict[str, Any]
Database = dict[str, dict[str, Record]]
RecordKey = tuple[str, str]

#: What one trial's calls may copy and answer in all. Real trials stay under a hundredth of it.
MAX_WORK_BYTES = 64 * 1024**2
#: Past this size, the versions of a record share what did not change.
_LARGE_RECORD_BYTES = 4096
#: What forking the state or reading a table costs for each record written so far, in the same terms.
_BYTES_TO_LIST = 8

canonical = msgspec.json.Encoder(order="sorted").encode


def same(left: Any, right: Any) -> bool:
    """Equality as the benchmark has it: list order matters, key order does not, and 1 differs from 1.0."""
    return left is right or (left == right and canonical(left) == canonical(right))


def clone(value: Any) -> Any:
    """A deep copy of a JSON value, at a tenth of the cost of `copy.deepcopy`."""
    return msgspec.to_builtins(value)


def _share(before: Record, after: Record) -> None:
    """Points `after` at the values of `before` that it repeats, and at the items of a list that it only extends."""
    for name in before.keys() & after.keys():
        old, new = before[name], after[name]
        if same(old, new):
            after[name] = old
        elif type(old) is list and type(new) is list and same(old, new[: len(old)]):
            new[: len(old)] = old


class Edit(NamedTuple):
    """Two versions of one record. None is a record that does not exist."""

    table: str
    key: str
    before: Record | None
    after: Record | None


class State:
    """The records that one trial has written, laid over the shared database.

    Whatever `get`, `records` or an `Edit` hands out is shared and must not be changed. Only `edit` gives a
    record to write to, until the next `commit`.
    """

    __slots__ = ("_base", "_large", "_open", "_written", "in_sync", "position", "unsynced", "work")

    def __init__(self, base: Database) -> None:
        self._base = base
        self._written: dict[RecordKey, Record] = {}
        self._open: dict[RecordKey, Record | None] = {}
        self._large = False
        #: The bytes copied and answered so far. A growing record makes each write dearer, and this shows it.
        self.work = 0
        #: A domain may set this when it has brought the two sides in line. Any write clears it.
        self.in_sync = False
        #: But not an edit of this record, which the domain may name as one that has no part in that.
        self.unsynced: RecordKey | None = None
        #: In a domain whose calls run elsewhere: which of the states there this one is.
        self.position: Any = None

    def get(self, table: str, key: str) -> Record | None:
        written = self._written.get((table, key))
        return self._base[table].get(key) if written is None else written

    def __getitem__(self, address: RecordKey) -> Record:
        record = self._written.get(address) or self.get(*address)
        if record is None:
            raise KeyError(address)
        return record

    def records(self, table: str) -> Mapping[str, Record]:
        """A whole table, in the database's order with new records last."""
        own = {key: record for (name, key), record in self._written.items() if name == table}
        return self._base[table] | own if own else self._base[table]

    def tables(self) -> Iterator[str]:
        return iter(self._base)

    def edit(self, table: str, key: str) -> Record:
        address = table, key
        in_sync = self.in_sync and address == self.unsynced
        if address not in self._open:
            self.put(table, key, self[address])
        self.in_sync = in_sync
        return self._written[address]

    def put(self, table: str, key: str, record: Record) -> Record:
        """Store a copy of `record`, and return that copy for further writes."""
        self._open.setdefault((table, key), self.get(table, key))
        stored: Record = clone(record)
        self._written[table, key], self.in_sync = stored, False
        size = len(msgspec.json.encode(stored))
        self.work += size
        self._large |= size > _LARGE_RECORD_BYTES
        return stored

    def commit(self) -> list[Edit]:
        """Close the records opened since the last commit, and report those that really changed."""
        if not self._open:
            return []
        edits = [Edit(*address, before, self._written[address]) for address, before in self._open.items()]
        if self._large:
            for edit in edits:
                _share(edit.before or {}, edit.after or {})
        self._open, self._large = {}, False
        return [edit for edit in edits if not same(edit.before, edit.after)]

    def apply(self, edits: list[Edit]) -> None:
        """Take on the records that another state committed, without copying them."""
        self.in_sync = False
        self._written |= {(edit.table, edit.key): edit.after or {} for edit in edits}

    def adopt(self, edits: list[Edit]) -> None:
        """Take on edits that were made elsewhere. The shared database learns each record when it is first edited."""
        self.in_sync = False
        for table, key, before, after in edits:
            if before is not None and (table, key) not in self._written:
                self._base[table].setdefault(key, before)
            self._written[table, key] = after or {}
            if after is None and key not in self._base[table]:
                del self._written[table, key]
            self.work += len(msgspec.json.encode(after))

    def charge_call(self, output: str) -> None:
        self.work += len(output) + _BYTES_TO_LIST * len(self._written)

    def fork(self) -> "State":
        """An independent state with the same contents. Call it between commits."""
        twin = State(self._base)
        twin._written, twin.work, twin.position = dict(self._written), self.work, self.position
        twin.in_sync, twin.unsynced = self.in_sync, self.unsynced
        return twin

    def compare(self, other: "State") -> list[Edit]:
        """Each record that differs, with this state's version as `before` and the other's as `after`."""
        edits = (Edit(*key, self.get(*key), other.get(*key)) for key in self._written | other._written)
        return [edit for edit in edits if not same(edit.before, edit.after)]
