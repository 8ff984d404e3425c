"""Reads a document that is too large to hold, by setting its dialogues aside on disk until each is asked for.

What is left is the same JSON with a ticket in place of each long list of `ticks` or `messages`, so every form of file
is then read as a small one is.
"""

import re
import secrets
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import IO

import msgspec
import zstandard

from harness.results.limits import MAX_HELD_BYTES, MAX_TRIALS, LimitError, too_much_at_once

_DIALOGUE = re.compile(rb'"(?:ticks|messages)"\s{0,8}:\s{0,8}(?=\[[\s\S])')
_TRAILING = re.compile(r"trailing characters \(byte (\d+)\)")
_CUT_SHORT = "truncated"
#: A list that runs past the bytes at hand is parsed again from its start, so several blocks are added at once.
_BLOCKS_AHEAD, _LONGEST_HELD = 6, 2**23
_LONGEST_KEY = 32
_SHORTEST_SHELVED = 2048
_FIRST_STEP, _LONGEST_STEP = 2**14, 2**18
_QUOTE, _OPEN, _CLOSE, _BACKSLASH, _NEWLINE = b'"[]\\\n'


class Shelf:
    """The dialogues of one document, compressed in a file that has no name and goes when this does."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._mark = secrets.token_hex(8).encode()
        self._ticket = re.compile(rb'\["%b (\d+)"\]' % self._mark)
        #: For each dialogue: where it begins in the file, its size there, and its own size.
        self._places: list[tuple[int, int, int]] = []
        self._compressor = zstandard.ZstdCompressor(level=-5)

    def outline(self, blocks: Iterable[bytes]) -> bytes:
        """The document, with tickets for its dialogues. It is on disk until it is known to be within the limit."""
        with tempfile.TemporaryFile() as outline:
            for piece in self._pieces(_Stream(blocks)):
                outline.write(piece)
                if outline.tell() > MAX_HELD_BYTES:
                    raise too_much_at_once()
            self._file.flush()
            outline.seek(0)
            return outline.read()

    def restored(self, part: bytes) -> bytes:
        """A part of the outline, as the document has it."""
        if len(part) + sum(self._places[int(number)][2] for number in self._ticket.findall(part)) > MAX_HELD_BYTES:
            raise too_much_at_once()
        return b"".join(self.unfolded(part))

    def unfolded(self, part: bytes) -> Iterator[bytes]:
        """The same, in pieces."""
        for index, piece in enumerate(self._ticket.split(part)):
            if index % 2:
                start, stored, size = self._places[int(piece)]
                # Past the buffer, which would not know that a child that read ahead had moved the position.
                self._file.raw.seek(start)
                yield zstandard.decompress(self._file.raw.read(stored), max_output_size=size)
            else:
                yield piece

    def _pieces(self, stream: "_Stream") -> Iterator[bytes]:
        for _ in range(10 * MAX_TRIALS):
            while not (key := _DIALOGUE.search(stream.block, stream.at)):
                yield stream.take(max(stream.left - _LONGEST_KEY, 0))
                if not stream.refill():
                    yield stream.take(stream.left)
                    return
            yield stream.take(key.end() - stream.at)
            yield self._shelved(stream.list_at_hand())
        raise LimitError(f"It has too many trials: the limit is {MAX_TRIALS:,}.")

    def _shelved(self, pieces: Iterator[bytes]) -> bytes:
        first = b""
        while len(first) < _SHORTEST_SHELVED:
            if (piece := next(pieces, None)) is None:
                return first
            first += piece
        start, size = self._file.seek(0, 2), 0
        writer: IO[bytes]
        with self._compressor.stream_writer(self._file, closefd=False) as writer:
            for piece in chain([first], pieces):
                writer.write(piece)
                if (size := size + len(piece)) > MAX_HELD_BYTES:
                    raise too_much_at_once()
        self._places.append((start, self._file.tell() - start, size))
        return b'["%b %d"]' % (self._mark, len(self._places) - 1)


class _Stream:
    """Blocks of bytes, of which one is at hand."""

    def __init__(self, blocks: Iterable[bytes]) -> None:
        self._blocks = iter(blocks)
        self.block, self.at = b"", 0
        self._is_sound = True

    @property
    def left(self) -> int:
        return len(self.block) - self.at

    def take(self, size: int) -> bytes:
        self.at += size
        return self.block[self.at - size : self.at]

    def refill(self, blocks: int = 1) -> bool:
        more = list(islice(self._blocks, blocks))
        self.block, self.at = b"".join([self.block[self.at :], *more]), 0
        return bool(more)

    def _has_more(self) -> bool:
        """Brings two bytes to hand, or else the last one."""
        while self.left < 2 and self.refill():
            pass
        return self.left > 0

    def list_at_hand(self) -> Iterator[bytes]:
        """The JSON list that begins here, in pieces. One that is cut off ends with the file, or its JSON line."""
        size = self._is_sound and self._size_of_sound_list()
        # A failed try may have read far ahead, so a document gets only one.
        self._is_sound = bool(size)
        return iter([self.take(size)]) if size else self._list_by_brackets()

    def _size_of_sound_list(self) -> int:
        """Of one that is valid JSON and can be held, as nearly all are. msgspec says where what follows it begins."""
        while True:
            try:
                msgspec.json.decode(memoryview(self.block)[self.at :], type=msgspec.Raw)
                fault = _CUT_SHORT
            except (msgspec.DecodeError, RecursionError) as error:
                fault = str(error)
            if trailing := _TRAILING.search(fault):
                return self.block.rindex(b"]", self.at, self.at + int(trailing[1]) - 1) + 1 - self.at
            if _CUT_SHORT not in fault or self.left > _LONGEST_HELD or not self.refill(_BLOCKS_AHEAD):
                return 0

    def _list_by_brackets(self) -> Iterator[bytes]:
        # Few files need numpy, which takes longer to load than a small one takes to verify.
        import numpy as np

        depth = in_string = 0
        step, is_one_line = _FIRST_STEP, self.block[self.at + 1] not in b"\r\n"
        while self._has_more():
            end = min(self.at + step, len(self.block))
            has_lines = is_one_line and self.block.find(b"\n", self.at, end) >= 0
            next_line = self.block.find(b"\n{", self.at, end) if has_lines else -1
            text = np.frombuffer(self.block, np.uint8, (next_line if next_line >= 0 else end) - self.at, self.at)
            # In a row of backslashes, every other one escapes the next byte.
            slashes = np.flatnonzero(text == _BACKSLASH)
            row_starts = np.maximum.accumulate(np.where(np.diff(slashes, prepend=-2) > 1, slashes, 0))
            escaped = slashes[(slashes - row_starts) % 2 == 0] + 1
            is_quote = np.append(text == _QUOTE, False)
            is_quote[escaped] = False
            if next_line < 0 and len(text) > 1 and (len(text) in escaped[-1:] or text[-1] == _NEWLINE):
                # What the last byte means depends on the next.
                text = text[:-1]
            quotes, brackets = np.flatnonzero(is_quote), np.flatnonzero((text == _OPEN) | (text == _CLOSE))
            brackets = brackets[np.searchsorted(quotes, brackets) % 2 == in_string]
            depths = depth + np.cumsum(np.where(text[brackets] == _OPEN, 1, -1))
            closings = brackets[depths == 0]
            yield self.take(int(closings[0]) + 1 if len(closings) else len(text))
            if len(closings) or next_line >= 0:
                return
            depth, in_string = int(depths[-1]) if len(depths) else depth, (in_string + len(quotes)) % 2
            step = min(2 * step, _LONGEST_STEP)
