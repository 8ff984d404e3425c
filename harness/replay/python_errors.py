"""Whether an error's text is one that some version of Python or pydantic could have given for a call."""

import re

from domains.toolkit import Toolkit
from harness.results.trajectory import ToolCall

#: The words of their messages, and the field names that those give of the benchmark's records.
_WORDS = """
a accept accepts access address after all allowed already also amount an and annotated annotation any apn_name
applicable are arg args argument arguments arithmetic arity array as assign assignment associated at attribute
attributes bad basic_economy be because been before between binary bool boolean brace bracket business but by byte bytes
cabin call callable called can cannot character characters check city class closed closing code column comma compare
complex concatenate constrained contain conversion convert converted could country data date datetime decimal decode
decoder defined delimiter destination dict dictionary did digit digits divide division do dob does domain double economy
either element elements ellipsis empty enclosed end enough entry enum eof eol equal error errors eval exactly exceeded
exceeds execute executing execution expect expected expecting exponent expression extra extract failed false few field
fields finite first_name flight_number flight_type flights float floating floor for forbidden forgot format found
fractional from function further generator get given got greater has hashable have here imaginary in incorrect increase
indent index indexable indices infinity information input inputs instance instances instead insurance int integer
integers interpret interpreted into invalid is isoformat it item items iterable iterator its join json key keys keyword
keywords large last_name leading least len length less like limit line list literal literals local long loop lower
malformed many mapping match max maximum maybe mean member method min missed missing model module modulo more multiple
multiply must name nan negative nested never no non none nonetype nonfree_baggages not null number numbers numeric
numerical object objects octal of on one one_way only opening operand operands operation operator or origin out outside
overflow parameter parameters parentheses parenthesis parse parsing part passengers pattern payment_history payment_id
payment_method_id perhaps permitted point positional power prefix price property provided quotes raised range real
received recursion remove replace required requires result round round_trip self sequence set should slice slices sort
split startswith state str string strings strip subscript subscriptable subscripted support supported syntax takes than
the this to token too tool total_baggages transaction_type true tuple two type types unable unary unexpected unhashable
unknown unmatched unpack unsupported update upper use used valid validation value values variable visit was were when
where which while with within without yes you zero zeros zip
"""
_KNOWN = frozenset(_WORDS.split())
_BOILERPLATE = re.compile(r"https://errors\.pydantic\.dev/[\d.]+/v/\w+|type=[a-z_.]+|\binput_(?:value|type)=")
#: A class, such as `AirlineTools`, `Payment` or `TypeError`, where the messages name one.
_CLASS = re.compile(
    r"\b(?:APN|JSON)?(?:[A-Z][a-z]{1,11}){0,3}(?:Tools|Error|Settings|Type)\b"
    r"|(?:(?<=for )|(?<= of )|(?<=data_model\.))(?:[A-Z][a-z]{1,11}){1,3}\b"
)
_WORD = re.compile(r"\w{2,}")
_LONGEST = 100_000


def could_be_pythons(recorded: str, replayed: str, call: ToolCall, kits: list[type[Toolkit]]) -> bool:
    """Such a text has only their words, the call's own, and the tool's parameters. One other plain word may pass."""
    if not recorded.startswith("Error") or len(recorded) > _LONGEST:
        return False
    words = set(_WORD.findall(_CLASS.sub(" ", _BOILERPLATE.sub(" ", recorded)).lower())) - _KNOWN
    names = [
        name for kit in kits if call.name in kit.tools for name in kit.tools[call.name].function.__code__.co_varnames
    ]
    own = f"{replayed} {call.name} {call.arguments} {names}".lower()
    words -= set(_WORD.findall(own))
    # pydantic cuts a long value short in the middle of a word.
    cut = set(re.findall(r"\w+(?=\.\.\.)|(?<=\.\.\.)\w+", recorded.lower()[:10_000]))
    foreign = [word for word in words if not (word.isdigit() and len(word) < 5) and not (word in cut and word in own)]
    return len(foreign) <= 1 and all(word.isalpha() or len(word) < 5 for word in foreign)
