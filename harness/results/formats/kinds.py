"""Tells what a file is from its first bytes, whatever it is called."""

import json
import re

JSON, ZIP, TAR = "JSON", "a zip", "a tar archive"
HEAD_BYTES = 4096
WHAT_TO_SEND = (
    "Send the JSON file that the run wrote (τ²-bench puts it in data/simulations/, and τ-bench in results/), "
    "as it is, gzipped, or in a zip or tar archive."
)
_SIGNATURES = {
    ZIP: rb"PK(\x03\x04|\x05\x06)",
    TAR: rb".{257}ustar(\0| {2}\0)",
    "a PDF document": rb"%PDF-",
    "a PNG image": rb"\x89PNG",
    "a JPEG image": rb"\xff\xd8\xff",
    "a GIF image": rb"GIF8[79]a",
    "a WebP image": rb"RIFF....WEBP",
    "audio": rb"RIFF....WAVE|ID3[\2-\4]|OggS|fLaC",
    "a video or photo": rb"\0...ftyp",
    "an Office document": rb"\xd0\xcf\x11\xe0",
    "a 7z archive": rb"7z\xbc\xaf",
    "a RAR archive": rb"Rar!\x1a",
    "a Parquet table": rb"PAR1",
    "an SQLite database": rb"SQLite format 3",
    "a Python pickle": rb"\x80[\2-\5]",
    "a Git LFS pointer (`git lfs pull` fetches the file itself)": rb"version https://git-lfs",
}
_SIGNATURE = re.compile(b"|".join(b"(?P<k%d>%b)" % each for each in enumerate(_SIGNATURES.values())), re.S)


def kind_of(head: bytes) -> str:
    """`JSON` for what begins as JSON does or is blank, and otherwise what the file is, in words."""
    if found := _SIGNATURE.match(head):
        return list(_SIGNATURES)[int((found.lastgroup or "")[1:])]
    text = head.decode(json.detect_encoding(head), errors="replace").lstrip()
    # The last is an object that was encoded twice.
    if not text or text.startswith(("{", "[", '"{\\')):
        return JSON
    if re.search(r"[\0-\x08]", text):
        return "a binary file"
    if text[0] == "<":
        return "a web page" if re.search("<html|<!doctype html", text, re.I) else "an XML file"
    return "a CSV table" if _is_table(text.splitlines()) else "plain text, and JSON would begin with `{` or `[`"


def _is_table(lines: list[str]) -> bool:
    return len(lines) > 1 and any(mark in lines[0] and mark in lines[1] for mark in ",;\t")
