"""Turns text into terms for a full-text index, so that it can find any part of a word or of a phrase.

A dialogue in which `sought_text` finds a text has all of that text's terms. The reverse does not hold, so the index
only says which transcripts to read. A change here needs a new name for the index (`leaderboard.text_index.TABLE`).
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from harness.report.sought_text import EMPHASIS, LOOKALIKES

#: A letter or digit is one of 36 symbols, and all else is symbol 0.
_SYMBOLS = 37
_OWN_SYMBOLS = "0123456789abcdefghijklmnopqrstuvwxyz"
_EMPHASIS = 255
#: A term is a number, in one of three ranges: two or three symbols of a word, a sign, or the joint of two words.
_SIGNS, _JOINTS = _SYMBOLS**3, _SYMBOLS**3 + 2**12
#: Joints that share a number make a search read transcripts for nothing, so they are hashed to many.
_JOINT_BITS = 24
_DIGITS = np.frombuffer(_OWN_SYMBOLS.encode(), np.uint8)


def terms_of(text: str) -> str:
    """Its distinct terms, each as five letters or digits and a space. The kinds that rule out most come last."""
    points = np.frombuffer(text.lower().encode("utf-32-le", "surrogatepass"), np.uint32)
    symbol_of, is_sign = _tables()
    present = np.zeros(_JOINTS, bool)
    present[_SIGNS + points[is_sign.take(points, mode="clip")] % (_JOINTS - _SIGNS)] = True
    symbols = symbol_of.take(points, mode="clip")
    symbols = symbols[symbols != _EMPHASIS]
    in_word = symbols != 0
    # One 0 stands for all that is between two words.
    symbols = np.trim_zeros(symbols[in_word | np.roll(in_word, 1)]).astype(np.uint16)
    first, second, third = symbols[:-2], symbols[1:-1], symbols[2:]
    triples = (first * _SYMBOLS + second) * _SYMBOLS + third
    present[triples[(first != 0) & (second != 0) & (third != 0)]] = True
    pairs = symbols[:-1] * _SYMBOLS + symbols[1:]
    present[pairs[(symbols[:-1] != 0) & (symbols[1:] != 0)]] = True
    gaps = np.flatnonzero(symbols[3:-3] == 0)
    joints = triples[gaps].astype(np.uint32) * np.uint32(_SYMBOLS**3) + triples[gaps + 4]
    hashed = np.sort(joints * np.uint32(2654435761) >> np.uint32(32 - _JOINT_BITS))
    # Several times quicker than `np.unique`.
    hashed = np.delete(hashed, np.flatnonzero(hashed[1:] == hashed[:-1]))
    return _spellings()[np.flatnonzero(present)].tobytes().decode() + _spelt(_JOINTS + hashed).tobytes().decode()


@cache
def _tables() -> tuple[NDArray[np.uint8], NDArray[np.bool_]]:
    """By code point. Those past the last entry, such as emoji, take that entry: they are signs, and part words."""
    characters = list(map(chr, range(0x10000)))
    is_letter = np.fromiter(map(str.isalnum, characters), bool)
    # Other scripts' letters are signs too, since their symbols are shared.
    is_sign = ~np.fromiter(map(str.isspace, characters), bool)
    is_sign[list(map(ord, "".join(LOOKALIKES) + _OWN_SYMBOLS))] = False
    symbol_of = np.where(is_letter, 1 + np.arange(len(characters)) % (_SYMBOLS - 1), 0).astype(np.uint8)
    symbol_of[list(map(ord, _OWN_SYMBOLS))] = range(1, _SYMBOLS)
    symbol_of[list(map(ord, EMPHASIS))] = _EMPHASIS
    return symbol_of, is_sign


@cache
def _spellings() -> NDArray[np.bytes_]:
    return _spelt(np.arange(_JOINTS, dtype=np.uint32))


def _spelt(terms: NDArray[np.uint32]) -> NDArray[np.bytes_]:
    spelt = np.full((len(terms), 6), ord(" "), np.uint8)
    spelt[:, :5] = _DIGITS[terms[:, None] >> np.array([20, 15, 10, 5, 0], np.uint32) & 31]
    return spelt.view("S6").ravel()
