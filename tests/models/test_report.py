from serendex_models import report


def test_users_text_stays_text_everywhere():
    text = '"><script>alert(1)</script>\ud800'
    page = report.page(
        text,
        report.section(
            text,
            report.paragraph(text),
            report.table([text, "n"], [[text, 0.5]]),
            report.line_chart(text, {text: ([0, 1], [0, 1])}, x=text, y=text),
            report.bar_chart(text, [text], [3], x=text, y=text),
        ),
    ).encode()
    assert b"<script" not in page
    assert page.count(b"&lt;script&gt;") == 16
