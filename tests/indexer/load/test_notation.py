import datetime
import json

from hypothesis import given
from hypothesis import strategies as st

from serendex_indexer.load.notation import date_readings, number_readings
from serendex_indexer.rows import json_line

STYLES = [(".", ""), (".", ","), (".", "'"), (",", ""), (",", "."), (",", "\xa0")]
PATTERNS = [
    ("dmy", "%d/%m/%Y"),
    ("dmy", "%d.%m.%y"),
    ("mdy", "%m-%d-%Y"),
    ("ymd", "%Y/%m/%d"),
    ("dmy", "%B %d, %Y"),
]


@given(st.integers(-(10**18), 10**18), st.text("0123456789", max_size=5), st.sampled_from(STYLES))
def test_a_number_in_any_style_keeps_its_digits(whole, fraction, style):
    mark, group = style
    text = f"{whole:,}".replace(",", group) + (fraction and mark + fraction)
    assert json_line(number_readings(text)[mark]) == f"{whole}{fraction and '.'}{fraction}\n".encode()


@given(
    st.datetimes(datetime.datetime(1969, 1, 1), datetime.datetime(2068, 1, 1)),
    st.sampled_from(PATTERNS),
    st.sampled_from([" %H:%M:%S", " %I:%M:%S %p"]),
)
def test_a_date_in_any_style_is_the_same_moment(moment, pattern, time):
    order, day = pattern
    assert date_readings(moment.strftime(day + time))[order] == moment.isoformat(timespec="seconds")


@given(st.text("0123456789.,-+e()$ /:T１", max_size=12))
def test_any_text_has_readings_that_json_can_hold_or_none(text):
    for value in (*number_readings(text).values(), *date_readings(text).values()):
        assert json.loads(json_line(value)) == value
