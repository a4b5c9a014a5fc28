"""Speed results as the tables and the chart in docs/benchmarks.md."""

import re
import textwrap
from collections.abc import Sequence
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from benchmarks.harness import Row

DOCS = Path(__file__).parents[2] / "docs"


def publish(rows: Sequence[Row]) -> None:
    compared = [row for row in rows if row.baseline]
    comparisons = [
        "| Work | Serendex | Baseline | Baseline's cost | Speed-up | Target |",
        "|---|--:|---|--:|--:|--:|",
        *(
            f"| {row.work} | {_amount(row.ours, row.unit)} | {row.baseline} "
            f"| {_amount(row.theirs, row.unit)} | **{_times(row.theirs / row.ours)}** "
            f"| {_times(row.target) if row.target else ''} |"
            for row in compared
        ),
    ]
    timings = [
        "| Work | Cost |",
        "|---|--:|",
        *(f"| {row.work} | {_amount(row.ours, row.unit)} |" for row in rows if not row.baseline),
    ]
    page = DOCS / "benchmarks.md"
    text = page.read_text()
    for name, lines in {"comparisons": comparisons, "timings": timings}.items():
        before, _, after = re.split(f"(<!-- {name} -->.*?<!-- end -->)", text, flags=re.DOTALL)
        text = before + "\n".join([f"<!-- {name} -->", *lines, "<!-- end -->"]) + after
    page.write_text(text)
    if targeted := [row for row in compared if row.target]:
        _chart(targeted)


def _amount(value: float, unit: str) -> str:
    return f"{value:{',.0f' if value >= 100 else '.3g'}} {unit}"


def _times(ratio: float) -> str:
    return f"{round(ratio, 0 if ratio >= 10 else 1 if ratio >= 3 else 2):g}x"


def _chart(rows: Sequence[Row]) -> None:
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "serendex", "font.size": 8.5})
    figure = Figure(figsize=(9, 0.9 + 0.48 * len(rows)), layout="constrained")
    axes = figure.subplots()
    places, ratios = range(len(rows)), [row.theirs / row.ours for row in rows]
    axes.barh(places, [ratio - 1 for ratio in ratios], left=1, height=0.6, color="#e8590c")
    for place, ratio in enumerate(ratios):
        axes.text(1.1 * max(ratio, rows[place].target, 1), place, _times(ratio), va="center")
    axes.scatter([row.target for row in rows], places, marker="|", s=300, color="black", label="target")
    labels = [[row.work, f"against {row.baseline}"] for row in rows]
    axes.set_yticks(
        places, ["\n".join(textwrap.shorten(line.replace("`", ""), 80) for line in two) for two in labels]
    )
    axes.set_xscale("log")
    axes.set_xlim(min(0.3, min(ratios) / 2), max(ratios) * 2)
    axes.xaxis.set_major_formatter(lambda value, _: _times(value))
    axes.set_xlabel("Speed relative to the baseline, measured side by side")
    axes.axvline(1, color="grey", linewidth=0.8)
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="lower right", frameon=False, markerscale=0.6)
    figure.savefig(DOCS / "images" / "speed.svg", metadata={"Date": None, "Creator": None})
