"""Markdown from uploads, rendered with no raw HTML, no images, and a bound on the work."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from django.utils.html import escape
from django.utils.safestring import SafeString
from markdown_it import MarkdownIt
from markdown_it.token import Token

#: Text beyond these is shown whole, but plain. The parser's time grows faster than the number of marks.
MAX_LENGTH = 40_000
MAX_MARKS_IN_TEXT = 4_000
MAX_MARKS_IN_PAGE = 16_000
#: The parser drops what is nested deeper.
MAX_NESTING = 12

_OPEN = '<p class="plain">'
_MARK = re.compile(r"[\r\n!#$%&*+\-:<=>@\[\\\]^_`{}~|]|\d[.)] ")
_MARKUP = re.compile(r"[*`\[|\\<]|~~|(?<![^\W_])_|^[ \t]*(?:[-+>]|#+ |\d+[.)] )", re.MULTILINE)


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return url.lower().startswith(("https://", "http://", "mailto:"))


def _link(renderer: Any, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    tokens[index].attrSet("rel", "nofollow noopener noreferrer ugc")
    return str(renderer.renderToken(tokens, index, options, env))


# A reference repeats its address at each use, so a short text could make a huge page.
_parser = _Parser("js-default", {"breaks": True, "maxNesting": MAX_NESTING})
_parser.disable(["image", "reference", "code", "lheading"])
_parser.add_render_rule("link_open", _link)
# A message's headings are no part of the page's outline.
_parser.add_render_rule("heading_open", lambda *_: '<p class="heading">')
_parser.add_render_rule("heading_close", lambda *_: "</p>")


class Markdown:
    """Renders the texts of one page, which share one allowance."""

    def __init__(self) -> None:
        self._left = MAX_MARKS_IN_PAGE

    def __call__(self, text: str) -> SafeString:
        if len(text) <= MAX_LENGTH and _MARKUP.search(text):
            marks = _marks(text)
            if marks <= min(self._left, MAX_MARKS_IN_TEXT):
                self._left -= marks
                return _rendered(text)
        return _plain(text)


def _plain(text: str) -> SafeString:
    return SafeString(_OPEN + escape(text.strip()).replace("\n\n", f"</p>{_OPEN}") + "</p>")


def _marks(text: str) -> int:
    # A table's short rows are filled out to the width of its widest.
    blocks = (block.splitlines() for block in text.split("\n\n") if "|" in block)
    cells = sum(len(lines) * max(line.count("|") for line in lines) for lines in blocks)
    # From each bracket, the parser may look as far as the text's end for the end of a link.
    links = 10 * text.count("[") + (1 + text.count("](")) * len(text) // 100
    return len(_MARK.findall(text)) + cells + links


@lru_cache(maxsize=1024)
def _rendered(text: str) -> SafeString:
    tokens = _parser.parse(text)
    if any(token.level >= MAX_NESTING - 1 for token in tokens):
        return _plain(text)
    return SafeString(_parser.renderer.render(tokens, _parser.options, {}))
