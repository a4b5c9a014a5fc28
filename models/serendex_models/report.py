"""The frame of the HTML reports: one file with no scripts and nothing to fetch. All text is escaped."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import Any, NewType

Html = NewType("Html", str)

_COLOURS = ("#d9480f", "#1c7ed6", "#2f9e44", "#9c36b5", "#e8a100", "#0c9fa8", "#d6336c", "#868e96")
_WIDTH, _HEIGHT, _LEFT, _TOP, _RIGHT, _BOTTOM = 480, 330, 58, 12, 16, 44

_STYLE = """
:root { color-scheme: light dark; --line: #8884; }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 64rem; margin: 2rem auto; padding: 0 1rem; }
h2 { margin-top: 2.2rem; border-bottom: 1px solid var(--line); }
table { border-collapse: collapse; margin: 1rem 0; }
th, td { padding: .3rem .8rem; border-bottom: 1px solid var(--line); text-align: left; }
.number { text-align: right; font-variant-numeric: tabular-nums; }
figure { display: inline-block; vertical-align: top; width: 30rem; max-width: 100%; margin: 1rem 1% 0 0; }
figcaption { font-weight: 600; }
svg { font-size: 12px; fill: currentColor; }
.key { display: inline-block; margin-right: 1rem; font-size: 13px; }
"""


def page(title: str, *parts: Html) -> str:
    """The whole document. Write it as UTF-8."""
    document = (
        '<!doctype html><html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{escape(title)}</title><style>{_STYLE}</style><main><h1>{escape(title)}</h1>{''.join(parts)}</main>"
    )
    return document.encode(errors="replace").decode()  # lone surrogates


def section(heading: str, *parts: Html) -> Html:
    return Html(f"<section><h2>{escape(heading)}</h2>{''.join(parts)}</section>\n")


def paragraph(text: str) -> Html:
    return Html(f"<p>{escape(text)}</p>")


def table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> Html:
    body = list(rows)
    numeric = [bool(body) and isinstance(body[0][place], int | float) for place in range(len(header))]

    def line(tag: str, cells: Sequence[Any]) -> str:
        openings = (f"<{tag} class=number>" if number else f"<{tag}>" for number in numeric)
        return "<tr>" + "".join(
            f"{start}{_cell(cell)}</{tag}>" for start, cell in zip(openings, cells, strict=True)
        )

    return Html(f"<table>{line('th', header)}{''.join(line('td', row) for row in body)}</table>")


def line_chart(
    title: str, series: Mapping[str, tuple[Sequence[float], Sequence[float]]], *, x: str, y: str
) -> Html:
    """Named curves of (xs, ys). Both axes start at 0, and reach at least 1."""
    right = max([1.0, *(float(value) for xs, _ in series.values() for value in xs)])
    top = max([1.0, *(float(value) for _, ys in series.values() for value in ys)])
    marks, keys = [], []
    for place, (name, (xs, ys)) in enumerate(series.items()):
        colour = _COLOURS[place % len(_COLOURS)]
        dashed = place >= len(_COLOURS)
        # Neighbours that fall on one pixel add nothing but size.
        points = dict.fromkeys(f"{_x(a / right):.0f},{_y(b / top):.0f}" for a, b in zip(xs, ys, strict=True))
        marks.append(
            f'<polyline points="{" ".join(points)}" fill="none" stroke="{colour}" '
            f'stroke-width="{1.5 if place else 3}" stroke-dasharray="{5 if dashed else 0}"/>'
        )
        keys.append(
            f'<span class=key><b style="color:{colour}">{"┅" if dashed else "━"}</b> {escape(name)}</span>'
        )
    ticks = [(step / 5, f"{right * step / 5:.3g}") for step in range(6)]
    return _figure(title, _axes(ticks, top, x, y) + "".join(marks), "".join(keys))


def bar_chart(title: str, labels: Sequence[str], values: Sequence[float], *, x: str, y: str) -> Html:
    top, count = float(max(values, default=0)) or 1.0, len(values)
    bars = "".join(
        f'<rect x="{_x((place + 0.08) / count):.1f}" y="{_y(value / top):.1f}" fill="{_COLOURS[0]}" '
        f'width="{_x(0.84 / count) - _x(0):.1f}" height="{_y(0) - _y(value / top):.1f}"/>'
        for place, value in enumerate(values)
    )
    ticks = [((place + 0.5) / count, label) for place, label in enumerate(labels)][:: count // 11 + 1]
    return _figure(title, _axes(ticks, top, x, y) + bars, "")


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.3f}"
    return f"{value:,}" if isinstance(value, int) else escape(str(value))


def _x(share: float) -> float:
    return _LEFT + share * (_WIDTH - _LEFT - _RIGHT)


def _y(share: float) -> float:
    return _HEIGHT - _BOTTOM - share * (_HEIGHT - _TOP - _BOTTOM)


def _axes(ticks: Iterable[tuple[float, str]], top: float, x: str, y: str) -> str:
    parts = [
        f'<text x="{_x(at):.0f}" y="{_y(0) + 16}" text-anchor="middle">{escape(text)}</text>'
        for at, text in ticks
    ]
    for step in range(6):
        value, level = top * step / 5, _y(step / 5)
        parts.append(
            f'<path d="M{_x(0)} {level:.0f}H{_x(1)}" stroke="#8884"/>'
            f'<text x="{_LEFT - 6}" y="{level + 4:.0f}" '
            f'text-anchor="end">{value:{",.0f" if top >= 10 else ".2g"}}</text>'
        )
    parts.append(
        f'<text x="{_x(0.5)}" y="{_HEIGHT - 6}" text-anchor="middle">{escape(x)}</text>'
        f'<text transform="translate(11 {_y(0.5)}) rotate(-90)" text-anchor="middle">{escape(y)}</text>'
    )
    return "".join(parts)


def _figure(title: str, drawing: str, keys: str) -> Html:
    return Html(
        f'<figure><figcaption>{escape(title)}</figcaption><svg viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" '
        f'aria-label="{escape(title)}">{drawing}</svg>{keys}</figure>'
    )
