"""Numbers with thousands marks and either decimal mark, as in a table's cells or a query log's counts."""

import re

DECIMAL_MARKS = (".", ",")
TO_ASCII = str.maketrans("０１２３４５６７８９．，－＋−\xa0\u202f\u2009’", "0123456789.,-+-   '")

_NUMBERS = {
    mark: re.compile(
        # The second form groups thousands, and the third lakhs.
        rf"([-+]?)(\d*|[1-9]\d{{0,2}}(?:[ '{group}]\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}}(?!,))"
        rf"(?:[{mark}](\d+))?([eE][-+]?\d{{1,2}})?",
        re.ASCII,
    )
    for mark, group in zip(DECIMAL_MARKS, reversed(DECIMAL_MARKS), strict=True)
}


def as_json(text: str) -> dict[str, str]:
    """The number in JSON's notation, for each decimal mark with which `text` is one."""
    text, spellings = text.translate(TO_ASCII).strip(), {}
    for mark, pattern in _NUMBERS.items():
        if (found := pattern.fullmatch(text)) and (found[2] or found[3]):
            minus, whole, fraction, exponent = found.groups("")
            digits = (whole if whole.isdigit() else re.sub(r"\D", "", whole)).lstrip("0") or "0"
            spellings[mark] = minus.strip("+") + digits + (fraction and f".{fraction}") + exponent
    return spellings
