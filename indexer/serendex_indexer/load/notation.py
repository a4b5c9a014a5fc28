"""Numbers, dates and booleans as people write them.

Some text has more than one reading: 1,234 depends on the decimal mark, and 01/02/2024 on the order of day
and month. So a parser returns a reading for each style in which the text is valid, and the caller chooses.
"""

import datetime
import re
from typing import Any

from serendex_indexer.rows import exact_float

Readings = dict[str, Any]

DECIMAL_MARKS = (".", ",")
DATE_ORDERS = ("dmy", "mdy", "ymd")
LONGEST = 64  # Characters. Longer text is no number or date.

_MISSING = {"", "-", "--", "–", "—", "n/a", "#n/a", "na", "nan", "none", "null", r"\n"}
_FAULT = re.compile(r"#(DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!)|[-+]?inf(inity)?", re.I)
_TRUE, _FALSE = ("true", "yes", "y", "1"), ("false", "no", "n", "0")

_TO_ASCII = str.maketrans("０１２３４５６７８９．，－＋−\xa0\u202f\u2009’", "0123456789.,-+-   '")
_CURRENCY = re.compile(r" ?([$€£¥￥₹₽₩円]|zł|kr|USD|EUR|GBP|CHF) ?")
_PLAIN_DECIMAL = re.compile(r"-?(0|[1-9]\d*)\.(\d\d?|\d{4,})", re.ASCII)
_NUMBERS = {
    mark: re.compile(
        # The second form groups thousands, and the third lakhs.
        rf"([-+]?)(\d*|[1-9]\d{{0,2}}(?:[ '{group}]\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}}(?!,))"
        rf"(?:[{mark}](\d+))?([eE][-+]?\d{{1,2}})?",
        re.ASCII,
    )
    for mark, group in zip(DECIMAL_MARKS, reversed(DECIMAL_MARKS), strict=True)
}
# Leading zeros, more digits than a double holds, a phone number, or something like 12E4.
_CODE = re.compile(r"0\d.*|\d{16,}|\+[\d ]{7,}|\d+[eE]\d+")

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    spelling: str(number)
    for number, name in enumerate(_MONTHS.split(), 1)
    for spelling in (name, name[:3], name[:4])
}
_ISO = re.compile(r"\d{4}-\d\d-\d\d(T\d\d:\d\d(:\d\d(\.\d{1,9})?)?(Z|[-+]\d\d(:?\d\d)?)?)?", re.ASCII)
_DATE = re.compile(
    r"(?P<day>\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/.])\d\d?\3\d{4}|\d\d?/\d\d?/\d\d|\d\d\.\d\d\.\d\d"
    r"|\d\d?[- ][a-z]{3,9}[- ]\d{4}|\d\d?-[a-z]{3}-\d\d|[a-z]{3,9}\.? \d\d?,? \d{4})"
    r"(?:(?:t|,? )(?P<hour>\d\d?)(?P<rest>:\d\d(?::\d\d(?:\.\d{1,9})?)?)"
    r" ?(?P<half>[ap]m)? ?(?P<zone>z|utc|[-+]\d\d(?::?\d\d)?)?)?",
    re.ASCII,
)
_CENTURY_PIVOT = 69  # As in POSIX: 68 is 2068, and 69 is 1969.


def is_missing(text: str) -> bool:
    """Whether text is a way to say that there is no value."""
    return text.strip().lower() in _MISSING


def is_fault(text: str) -> bool:
    """Whether text is what a failed calculation leaves."""
    return bool(_FAULT.fullmatch(text))


def is_code(text: str) -> bool:
    """Whether digits are more likely a code than an amount."""
    return bool(_CODE.fullmatch(text))


def currency(text: str) -> str | None:
    found = _CURRENCY.search(text)
    return found[1] if found else None


def boolean(text: str) -> bool | None:
    word = text.strip().lower()
    return True if word in _TRUE else False if word in _FALSE else None


def number_readings(text: str) -> Readings:
    """The number that text is, by decimal mark. Its digits are kept, so 1,10 becomes 1.10."""
    if text.isascii() and text.isdigit():
        return dict.fromkeys(DECIMAL_MARKS, int(text))
    if _PLAIN_DECIMAL.fullmatch(text):  # The usual case, at a fifth of the cost.
        return {".": exact_float(text)}
    if _ISO.fullmatch(text):
        return {}
    text = text.translate(_TO_ASCII).strip()
    if (sign := _CURRENCY.search(text)) and not text[: sign.start()].strip("-("):
        text = text[: sign.start()] + text[sign.end() :]
    elif sign and sign.end() == len(text):
        text = text[: sign.start()]
    if text.endswith("-") or (text.startswith("(") and text.endswith(")")):  # an accountant's negative
        text = "-" + text[:-1].removeprefix("(")
    readings: Readings = {}
    for mark, pattern in _NUMBERS.items():
        if (found := pattern.fullmatch(text)) and (found[2] or found[3]):
            minus, whole, fraction, exponent = found.groups("")
            digits = minus.strip("+") + str(int(whole if whole.isdigit() else re.sub(r"\D", "", whole) or 0))
            rest = (fraction and f".{fraction}") + exponent
            readings[mark] = exact_float(digits + rest) if rest else int(digits)
    return readings


def date_readings(text: str) -> Readings:
    """The ISO 8601 date that text is, by order of day, month and year."""
    if _ISO.fullmatch(text):
        return dict.fromkeys(DATE_ORDERS, text) if _exists(text) else {}
    found = _DATE.fullmatch(text.translate(_TO_ASCII).strip().lower())
    if not found:
        return {}
    parts, time = re.findall(r"\w+", found["day"]), _time(found)
    evident = _evident_order(parts)
    readings: Readings = {}
    for order in DATE_ORDERS:
        year, month, day = (parts[(evident or order).index(part)] for part in "ymd")
        if len(year) == 2:
            year = ("19" if int(year) >= _CENTURY_PIVOT else "20") + year
        iso = f"{year}-{_MONTH_NUMBERS.get(month, month):0>2}-{day:0>2}{time}"
        if _ISO.fullmatch(iso) and _exists(iso):
            readings[order] = iso
    return readings


def _evident_order(parts: list[str]) -> str | None:
    if parts[0].isalpha():
        return "mdy"
    if parts[1].isalpha():
        return "dmy"
    return "ymd" if len(parts[0]) == 4 else None


def _time(found: re.Match[str]) -> str:
    if not found["hour"]:
        return ""
    hour = int(found["hour"])
    if found["half"]:
        hour = hour % 12 + (12 if found["half"] == "pm" else 0)
    zone = "Z" if found["zone"] in ("z", "utc") else found["zone"] or ""
    return f"T{hour:02}{found['rest']}{zone}"


def _exists(iso: str) -> bool:
    try:
        return bool(datetime.datetime.fromisoformat(iso))
    except ValueError:
        return False
