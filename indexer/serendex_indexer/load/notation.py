"""Numbers, dates and booleans as people write them.

Some text has more than one reading: 1,234 depends on the decimal mark, and 01/02/2024 on the order of day
and month. So a parser returns a reading for each style in which the text is valid, and the caller chooses.
"""

import datetime
import re
from typing import Any

from serendex_indexer.rows import exact_float
from serendex_models.numerals import DECIMAL_MARKS, TO_ASCII, as_json

Readings = dict[str, Any]

DATE_ORDERS = ("dmy", "mdy", "ymd")
LONGEST = 64  # Characters. Longer text is no number or date.

_MISSING = {"", "-", "--", "–", "—", "n/a", "#n/a", "na", "nan", "none", "null", r"\n"}
_FAULT = re.compile(r"#(DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!)|[-+]?inf(inity)?", re.I)
_TRUE, _FALSE = ("true", "yes", "y", "1"), ("false", "no", "n", "0")

# ISO 4217's currencies, with those that the euro and redenominations lately replaced.
_CURRENCY_CODES = """
AED AFN ALL AMD ANG AOA ARS AUD AWG AZN BAM BBD BDT BGN BHD BIF BMD BND BOB BRL BSD BTN BWP BYN BZD CAD CDF
CHF CLF CLP CNY COP CRC CUC CUP CVE CZK DJF DKK DOP DZD EGP ERN ETB EUR FJD FKP GBP GEL GHS GIP GMD GNF GTQ
GYD HKD HNL HRK HTG HUF IDR ILS INR IQD IRR ISK JMD JOD JPY KES KGS KHR KMF KPW KRW KWD KYD KZT LAK LBP LKR
LRD LSL LYD MAD MDL MGA MKD MMK MNT MOP MRU MUR MVR MWK MXN MYR MZN NAD NGN NIO NOK NPR NZD OMR PAB PEN PGK
PHP PKR PLN PYG QAR RON RSD RUB RWF SAR SBD SCR SDG SEK SGD SHP SLE SLL SOS SRD SSP STN SVC SYP SZL THB TJS
TMT TND TOP TRY TTD TWD TZS UAH UGX USD UYU UZS VED VES VND VUV WST XAF XCD XCG XOF XPF YER ZAR ZMW ZWG ZWL
"""
_CURRENCY = re.compile(r" ?((?:US|AU?|CA?|HK|NZ|R|S)?\$|[€£¥￥₹₽₩円₺₪฿₴₫₱₦]|zł|kr|Kč|[A-Z]{3}) ?")
_CURRENCIES = frozenset(_CURRENCY_CODES.split())
_PLAIN_DECIMAL = re.compile(r"-?(0|[1-9]\d*)\.(\d\d?|\d{4,})", re.ASCII)
_CODE = re.compile(
    # Leading zeros, more digits than a double holds, a phone number, or something like 12E4 or CRC32.
    r"0\d.*|\d{16,}|\+[\d ]{7,}|\d+[eE]\d+|[A-Z]{3}\d+"
    # Some currency codes are also words, brands or units, as in TOP 10, AMD 5600 and 12 KGS.
    r"|(ALL|AMD|BAM|BOB|CAD|COP|GEL|MAD|MOP|PEN|PHP|SOS|TOP|TRY) \d+(\.\d)?|.*(CUP|KGS).*"
)
_ROUNDED = re.compile(r"\d([.,]\d+)?[eE]\+\d\d")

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
_YEARS_AHEAD = 10  # An expiry date is seldom further off, and a birth seldom 90 years back.


def is_missing(text: str) -> bool:
    """Whether text is a way to say that there is no value."""
    return text.strip().lower() in _MISSING


def is_fault(text: str) -> bool:
    """Whether text is what a failed calculation leaves."""
    return bool(_FAULT.fullmatch(text))


def is_code(text: str) -> bool:
    """Whether digits are more likely a code than an amount."""
    return bool(_CODE.fullmatch(text))


def is_rounded(text: str) -> bool:
    """Whether text is how a spreadsheet saves a long code that it took for a number: 4.00638E+12."""
    return bool(_ROUNDED.fullmatch(text))


def currency(text: str) -> str | None:
    found = _currency(text)
    return found[1] if found else None


def _currency(text: str) -> re.Match[str] | None:
    found = _CURRENCY.search(text)
    return found if found and (found[1] in _CURRENCIES or not re.fullmatch("[A-Z]{3}", found[1])) else None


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
    text = text.translate(TO_ASCII).strip()
    if text.startswith(("'-", "'+")):  # Exporters add the apostrophe so that a spreadsheet sees no formula.
        text = text[1:]
    if (sign := _currency(text)) and not text[: sign.start()].strip("-("):
        text = text[: sign.start()] + text[sign.end() :]
    elif sign and sign.end() == len(text):
        text = text[: sign.start()]
    if text.endswith("-") or (text.startswith("(") and text.endswith(")")):  # an accountant's negative
        text = "-" + text[:-1].removeprefix("(")
    return {
        mark: int(number) if number.lstrip("-").isdigit() else exact_float(number)
        for mark, number in as_json(text).items()
    }


def date_readings(text: str) -> Readings:
    """The ISO 8601 date that text is, by order of day, month and year."""
    if _ISO.fullmatch(text):
        return dict.fromkeys(DATE_ORDERS, text) if _exists(text) else {}
    found = _DATE.fullmatch(text.translate(TO_ASCII).strip().lower())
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


def has_unsure_century(text: str, iso: str) -> bool:
    """Whether a year of two digits was read as so far ahead that it may as well be a century earlier."""
    return int(iso[:4]) > datetime.date.today().year + _YEARS_AHEAD and iso[:4] not in text.translate(
        TO_ASCII
    )


def moment(date: Any) -> Any:
    """One spelling for all ISO dates that the engine indexes alike. Any other value is returned as it is."""
    text = date.isoformat() if isinstance(date, datetime.datetime) else date
    if not (isinstance(text, str) and "T" in text and (found := _ISO.fullmatch(text))):
        return date
    try:
        time = datetime.datetime.fromisoformat(text)
        time = time.replace(tzinfo=None, microsecond=0) - (time.utcoffset() or datetime.timedelta())
    except (ValueError, OverflowError):
        return date
    return (time.isoformat() + (found[3] or "").rstrip("0").rstrip(".")).removesuffix("T00:00:00")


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
