"""Parses Python's syntax, from any thread."""

import ast
import threading

#: CPython 3.11 and 3.12 count a tree's depth in one place for all threads, and raise `SystemError` if two overlap.
_parsing = threading.RLock()


def parse_module(source: bytes) -> ast.Module:
    with _parsing:
        return ast.parse(source)


def parse_expression(text: str) -> ast.expr:
    with _parsing:
        return ast.parse(text, "<string>", "eval").body
