import re

import pytest
from django.http import HttpResponse

_LINE_BREAK = re.compile(r"(<(pre|textarea|script)\b.*?</\2>)|\s*\n\s*", re.DOTALL)


@pytest.fixture(autouse=True)
def _pages_read_as_in_a_browser(monkeypatch):
    """A line break in a page's `text` is a space, so that a phrase is found wherever its template wraps."""

    def text(response):
        content = response.content.decode(response.charset)
        is_page = response.get("Content-Type", "").startswith("text/html")
        return _LINE_BREAK.sub(lambda found: found[1] or " ", content) if is_page else content

    monkeypatch.setattr(HttpResponse, "text", property(text))
