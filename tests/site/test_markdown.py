import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from leaderboard.markdown import MAX_MARKS_IN_PAGE, Markdown

PIECES = [*'*_`[]()<>!|-#"\\\n &', "a", "img src=x", "script", "https://a.example/", "javascript:x", "~~", "1. "]
ALLOWED = re.compile(
    r'</?(?:p|em|strong|s|code|pre|ul|ol|li|blockquote|table|thead|tbody|tr|th|td|br|hr|a)(?: (?:class|start|style|title|rel)="[^"]*"| href="https://[^"]*")*>'  # noqa: E501
)


def test_markdown_is_rendered():
    html = Markdown()("## Fare\n\n- **Total**: `$5`\n\n| a |\n|---|\n| b |\n\n[help](https://a.example/)")
    for part in ('<p class="heading">Fare</p>', "<li><strong>Total</strong>: <code>$5</code></li>", "<td>b</td>"):
        assert part in html
    assert '<a href="https://a.example/" rel="nofollow noopener noreferrer ugc">help</a>' in html


@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join))
def test_only_harmless_tags_come_out(text):
    assert "<" not in ALLOWED.sub("", Markdown()(text))


@pytest.mark.parametrize(
    "text", ["[" * 2000, "- " * 8 + "deep", "*a\r" * 5000, "*a " * 5000, "|a" * 200 + "\n" + "|-" * 200 + "\nb" * 200]
)
def test_costly_text_is_shown_whole_and_plain(text):
    assert Markdown()(text) == f'<p class="plain">{text.strip()}</p>'


def test_a_page_has_one_allowance():
    render, text = Markdown(), "**a** " * 250
    rendered = ["<strong>" in render(text) for _ in range(MAX_MARKS_IN_PAGE // 1000 + 1)]
    assert (rendered[0], rendered[-1]) == (True, False)
