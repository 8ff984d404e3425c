"""Finds a text in a dialogue, whether it was typed as the file has it or copied from the page."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

from harness.results.trajectory import Message

#: Markdown's marks, which may stand inside a word and are not drawn.
EMPHASIS = "*`~"
#: Each group is one character to a reader.
LOOKALIKES = ("'\u2018\u2019\u201b\u2032", '"\u201c\u201d\u201f', "-\u2010\u2011\u2012\u2013\u2014\u2212")
#: What a page leaves out between words, when it draws Markdown or a call's arguments.
_UNDRAWN = EMPHASIS + '_"|\\#>[]{}'
#: A bound on each gap keeps the time linear. No text that is sought is longer.
_LONGEST_GAP = 200


def passages(messages: Iterable[Message]) -> Iterator[tuple[int, str]]:
    """Each text that is searched, with its turn. The system message is the policy, which every trial shares."""
    for turn, message in enumerate(messages):
        if message.role != "system":
            calls = (f"{call.name} {json.dumps(call.arguments, ensure_ascii=False)}" for call in message.calls)
            yield from ((turn, said) for said in (message.content, *calls, message.reasoning, message.written) if said)


def pattern_for(text: str) -> re.Pattern[str]:
    """Matches in lower-case text. Every character of `text` must be there, and marks that are not drawn may be too."""
    characters = re.findall(r"(\s*)(\S)", text.lower())
    pieces = [f"[{re.escape(_alike(characters[0][1]))}]"]
    for (_, last), (space, character) in pairwise(characters):
        pieces += [_gap(last, character, is_spaced=bool(space)), f"[{re.escape(_alike(character))}]"]
    return re.compile("".join(pieces))


def _gap(last: str, following: str, *, is_spaced: bool) -> str:
    """No gap takes the character that follows it, so none has to give anything back."""
    most = f"{{0,{_LONGEST_GAP}}}+"
    in_words = last.isalnum() and following.isalnum()
    if in_words and not is_spaced:
        return f"[{EMPHASIS}]{most}"
    marks = re.escape("".join(mark for mark in _UNDRAWN if mark not in _alike(following)))
    bullet = "" if following in "+" + _alike("-") else r"|(?<=\s)[-+] "
    parted = rf"(?=[{marks}]{{0,{_LONGEST_GAP}}}[\s|])" if in_words else ""
    return rf"{parted}(?:[\s{marks}]{bullet}){most}"


def _alike(character: str) -> str:
    return next((group for group in LOOKALIKES if character in group), character)
