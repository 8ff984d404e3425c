"""Keeps the fields of a file that Tauboard does not read, so that the run can be exported whole and verified later.

What is kept is whatever the writer would not reproduce, without secrets, audio and raw provider responses.
"""

import re
from collections.abc import Callable
from copy import copy
from functools import lru_cache
from itertools import groupby
from typing import Any

import msgspec
from msgspec import Raw

from harness.results.formats import export, kept_ticks
from harness.results.formats.overlay import leftover
from harness.results.formats.parsing import WrongTypeError, decode, fields_in, lenient_json
from harness.results.formats.trials import scrub_dialogue
from harness.results.limits import MAX_NESTING
from harness.results.secrets import REMOVED, Scrubber, is_key_name, is_secret_name
from harness.results.trajectory import NOTHING_KEPT, Results, Trajectory

_DROPPED = frozenset(
    {"raw_response", "raw_responses", "_hidden_params", "provider_specific_fields"}
    | {"audio_content", "audio_base64", "audio_data"}
)
_OF_RAW_DATA = kept_ticks.RawData.__struct_fields__
#: Talk and the benchmark's own data, where an address or a field called `key` is no secret.
_DATA = frozenset(
    {"audio_script_gold", "user_transcript", "proportional_transcript", "justification", "reasoning"}
    | {"arguments", "kwargs", "instructions", "initialization_data", "communicate_checks"}
    | {"issues", "required_documents", "user_tools", "tool_defs", "policy"}
)
_MODEL_ARGUMENTS = re.compile(r"(llm|model)_(kw)?args|litellm_params")
_DIAGNOSTIC = re.compile(r"(error|exception|traceback|stderr)$")
_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\d[T ][\d:.]+")


class Cleaner:
    """Copies JSON values without what must not be kept. A secret that it meets by name is taught to the scrubber."""

    def __init__(self, scrubber: Scrubber) -> None:
        self._scrubber = scrubber
        self._cleaned: dict[tuple[str, bool], str] = {}
        self.found_secret = False

    def clean(self, value: Any, *, is_data: bool = False) -> Any:
        known = self._scrubber.known
        cleaned = self._clean(value, is_data, 0)
        if self._scrubber.known == known:
            return cleaned
        # The secret may also stand earlier, under an innocent name.
        self._cleaned.clear()
        return self._clean(cleaned, is_data, 0)

    def _clean(self, value: Any, is_data: bool, depth: int) -> Any:
        kind = type(value)
        if kind is str:
            return self._text(value, is_data)
        if kind is not dict and kind is not list:
            return value
        if depth > MAX_NESTING:
            return REMOVED
        if kind is list:
            return [self._clean(item, is_data, depth + 1) for item in value]
        kept = {}
        for name, item in value.items():
            if name not in _DROPPED:
                is_plain = type(item) not in (str, dict, list)
                kept[self._text(name, True)] = item if is_plain else self._field(name, item, value, is_data, depth + 1)
        return kept

    def _field(self, name: str, value: Any, siblings: dict[str, Any], is_data: bool, depth: int) -> Any:
        if name == "raw_data":
            value = {each: value[each] for each in _OF_RAW_DATA if each in value} if type(value) is dict else {}
            return self._clean(value, is_data, depth) or None
        if name == "content" and siblings.get("role") == "tool" and type(value) is str:
            # A tool's result must replay to the letter.
            return value
        if name == "timestamp" and type(value) is str and _TIMESTAMP.fullmatch(value):
            return value
        cleaned = self._clean(value, is_data or name in _DATA or name.endswith("content"), depth)
        if scrub := self._scrubbing(name, is_data):
            scrubbed = scrub(cleaned)
            self.found_secret |= scrubbed != cleaned
            return scrubbed
        return cleaned

    def _scrubbing(self, name: str, is_data: bool) -> Callable[[Any], Any] | None:
        """The stricter treatment that a field's name calls for, if any."""
        if is_key_name(name):
            return lambda value: self._scrubber.arguments(value, secret=True)
        if is_data:
            return None
        if is_secret_name(name):
            # Too often innocent for its value to be removed from the dialogue as well.
            return lambda value: Scrubber().arguments(value, secret=True)
        return self._scrubber.arguments if _holds_arguments_or_errors(name) else None

    def _text(self, text: str, is_data: bool) -> str:
        if (cleaned := self._cleaned.get((text, is_data))) is None:
            cleaned = self._scrubber.text(text) if is_data else self._scrubber.remark(text)
            self._cleaned[text, is_data] = cleaned
            self.found_secret |= cleaned != text
        return cleaned


@lru_cache(maxsize=1024)
def _holds_arguments_or_errors(name: str) -> bool:
    return bool(_MODEL_ARGUMENTS.search(name) or _DIAGNOSTIC.search(name))


def keep_header(results: Results, fields: dict[str, Raw], scrubber: Scrubber) -> None:
    """Keeps the rest of these top-level fields. Call it before any trial is read, as it may name their secrets."""
    theirs = {name: _parsed(value) for name, value in fields.items()}
    if type(tasks := theirs.get("tasks")) is list:
        # Those that could not be read go last, so that the others line up with ours.
        read = {task.id for task in results.tasks}
        tasks.sort(key=lambda task: not (type(task) is dict and str(task.get("id")) in read))
    cleaner = Cleaner(scrubber)
    for task in results.tasks:
        if task.issues or task.required_documents or task.user_tools:
            notes = cleaner.clean([task.issues, task.required_documents, task.user_tools], is_data=True)
            task.issues, task.required_documents, task.user_tools = notes
    ours = export.header_record(results.settings, results.tasks if "tasks" in theirs else [])
    results.kept = _packed(cleaner.clean(leftover(theirs, ours)))
    results.settings.secrets_removed |= cleaner.found_secret


def keep_trial(trial: Trajectory, raw: bytes, scrubber: Scrubber, record: Callable[[Trajectory], Any]) -> None:
    """Keeps what `raw` holds beyond the trial's `record`. A damaged trial is kept whole, in its `info`."""
    own = copy(scrubber)
    cleaner = Cleaner(own)
    if trial.voice:
        rest = _rest_of_voice(raw, record(trial), cleaner, own, has_secret=trial.secrets_removed)
    else:
        rest = cleaner.clean(_rest_of(trial, _parsed(raw), record))
    trial.kept = _packed(rest)
    trial.secrets_removed |= cleaner.found_secret
    if own.known != scrubber.known:
        scrub_dialogue(trial, b"", own)
        trial.error = trial.error and own.text(trial.error)


def _rest_of(trial: Trajectory, theirs: Any, record: Callable[[Trajectory], Any]) -> Any:
    if trial.ending == "damaged":
        return {"info": {"as_sent": theirs}}
    if type(theirs) is dict and theirs.get("messages"):
        theirs["messages"] = [each for one in theirs["messages"] for each in one.get("tool_messages") or [one]]
    return leftover(theirs, record(trial))


def _rest_of_voice(raw: bytes, ours: dict[str, Any], cleaner: Cleaner, scrubber: Scrubber, *, has_secret: bool) -> Any:
    """Its `messages` go, since they only repeat its ticks, from which the reference derives them again."""
    fields = fields_in(raw) or fields_in(raw.decode(errors="replace").encode())
    theirs = {name: _parsed(value) for name, value in fields.items() if name not in ("ticks", "messages")}
    rest = cleaner.clean(leftover(theirs, ours) or {})
    if not has_secret and (copied := kept_ticks.copied(fields["ticks"], Cleaner(copy(scrubber)).clean, scrubber)):
        return rest | {"ticks": copied}
    rest = cleaner.clean(rest | {"ticks": _parsed(fields["ticks"])})
    _scrub_fragments(rest["ticks"] or [], scrubber)
    return rest


def _scrub_fragments(ticks: list[dict[str, Any]], scrubber: Scrubber) -> None:
    """Removes a secret that is spoken over several ticks, none of which holds it whole."""
    for side in ("user_chunk", "agent_chunk"):
        chunks = [chunk for tick in ticks if (chunk := tick.get(side))]
        for _, utterance in groupby(chunks, lambda chunk: chunk.get("utterance_ids") or id(chunk)):
            parts = list(utterance)
            said = "".join(chunk.get("content") or "" for chunk in parts)
            if (scrubbed := scrubber.text(said)) != said:
                for chunk in parts:
                    chunk.update(content="", audio_script_gold=None, raw_data=None)
                parts[0]["content"] = scrubbed


def _parsed(raw: Raw | bytes) -> Any:
    try:
        return decode(raw, object, "$")
    except WrongTypeError:
        # A number out of range or a stray byte, in a field that the reader skips.
        return lenient_json(bytes(raw).decode(errors="replace"))


def _packed(rest: Any) -> Raw:
    return Raw(msgspec.json.encode(rest)) if rest else NOTHING_KEPT
