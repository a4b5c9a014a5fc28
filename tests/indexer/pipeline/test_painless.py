"""The scripts use only what Elasticsearch's Painless allows, which no test on OpenSearch can show.

Each entry below was checked against java.lang.txt, java.text.txt and java.util.txt under
modules/lang-painless/src/main/resources/org/elasticsearch/painless in the elastic/elasticsearch repository,
at commits d04e400 (or 0279c0a), 2fcd186 and d9d58f4 respectively.
The BigDecimal entries are from java.math.txt there. `Processors` is used only on OpenSearch.
Check there before adding one. Painless tells methods apart by name and number of arguments.
"""

import re
from importlib.resources import files

import pytest

STATIC = {
    "Base64": "getUrlDecoder/0",
    "Character": "getType/1 isLetter/1 isLetterOrDigit/1 isValidCodePoint/1 toChars/1 toLowerCase/1 "
    "FORMAT OTHER_LETTER OTHER_NUMBER SURROGATE UNASSIGNED",
    "Double": "isFinite/1 NEGATIVE_INFINITY",
    "Float": "intBitsToFloat/1",
    "Integer": "parseInt/1 parseInt/2 toString/1 MAX_VALUE",
    "Locale": "ROOT",
    "Map": "Entry",
    "Math": "abs/1 exp/1 log/1 log1p/1 max/2 min/2 pow/2 rint/1 sqrt/1",
    "Normalizer": "normalize/2 Form.NFC Form.NFKD",
    "Processors": "json/1",
    "String": "copyValueOf/1 join/2",
}
CONSTRUCTORS = (
    "ArithmeticException/1 ArrayList/0 ArrayList/1 BigDecimal/1 HashMap/0 LinkedHashMap/0 StringBuilder/0"
)
METHODS = {
    "Base64.Decoder": "decode/1",
    "BigDecimal": "scale/0 setScale/1 stripTrailingZeros/0",
    "CharSequence": "charAt/1 length/0",
    "Collection": "add/1 addAll/1 contains/1 isEmpty/0 removeIf/1 size/0",
    "List": "get/1 set/2",
    "Map": "containsKey/1 entrySet/0 get/1 getOrDefault/2 keySet/0 put/2 putAll/1 putIfAbsent/2 remove/1 "
    "size/0 values/0",
    "Map.Entry": "getKey/0 getValue/0",
    "Number": "doubleValue/0",
    "Object": "hashCode/0 toString/0",
    "String": "codePointAt/1 codePointCount/2 contains/1 indexOf/1 indexOf/2 isEmpty/0 lastIndexOf/1 "
    "offsetByCodePoints/2 replace/2 startsWith/1 startsWith/2 substring/1 substring/2 "
    "toLowerCase/1 toUpperCase/1",
    "StringBuilder": "append/1 append/3 appendCodePoint/1",
}
CHECKED = {
    *(f"{owner}.{member}" for owner, members in STATIC.items() for member in members.split()),
    *(f"new {constructor}" for constructor in CONSTRUCTORS.split()),
    *(f".{method}" for methods in METHODS.values() for method in methods.split()),
    *("BigDecimal", "Boolean", "Double"),
    *("Exception", "List", "Map", "Number", "NumberFormatException", "String", "StringBuilder"),
}

_USE = re.compile(r"(new [A-Z]\w*(?=\()|(?<![\w.])[A-Z]\w*(?:\.\w+)*|\.\w+(?=\())(\()?")


def uses(source):
    """Each class, constant, constructor and method that a script names."""
    code = re.sub(r"'[^'\n]*'|//.*", lambda found: "x" if found[0].startswith("'") else "", source)
    assert "::" not in code, "a method reference would escape this check"
    return {use[1] + (f"/{arity(code[use.end() :])}" if use[2] else "") for use in _USE.finditer(code)}


def arity(rest):
    depth, commas = 0, 0
    for at, char in enumerate(rest):
        depth += (char in "([{") - (char in ")]}")
        commas += char == "," and depth == 0
        if depth < 0:
            return commas + bool(rest[:at].strip())
    raise AssertionError("unclosed bracket")


def test_the_scripts_use_only_checked_calls():
    scripts = (files("serendex_indexer.pipeline") / "painless").iterdir()
    assert uses("\n".join(script.read_text(encoding="utf-8") for script in scripts)) - CHECKED == set()


@pytest.mark.parametrize(
    "code", ["text.split(',')", "Arrays.sort(a)", "new HashMap(f(1, 2), 3)", "ByteBuffer b", "s.trim()"]
)
def test_an_unchecked_call_is_noticed(code):
    assert len(uses(code) - CHECKED) == 1
