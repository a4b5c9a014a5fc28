"""The HTML reports of the evaluations."""

from serendex_models.report import Html, line_chart, page, paragraph, section, table
from serendex_models.terms.evaluate.common import TOPS, RowCounts, margin
from serendex_models.terms.evaluate.descriptions import TYPED_ROWS, DescriptionResults
from serendex_models.terms.evaluate.documents import KINDS, TypingResults

_TOPS = [f"Top {top}" for top in TOPS]


def descriptions_report(results: DescriptionResults, title: str) -> str:
    confidences, accuracies, _ = zip(*results.calibration, strict=True)
    lengths = list(next(iter(results.typing.values())))
    return page(
        title,
        *_counts(results.rows),
        paragraph(
            f"By default the model answers {results.answered:.1%} of them. The right term is then first for "
            f"{results.by_default['top_1']:.1%} of all rows, and in the first five for "
            f"{results.by_default['top_5']:.1%}. {results.lacking.total():,} have a term that it lacks, "
            "and count as misses."
        ),
        section(
            "Accuracy",
            paragraph(
                "Here and under Calibration the model guesses for every row, as the other methods do. "
                f"A figure may be off by about {margin(results.rows.measured):.2f}."
            ),
            table(
                ["Method", *_TOPS],
                ([method, *shares.values()] for method, shares in results.accuracy.items()),
            ),
            paragraph(
                "The other methods learnt from the descriptions that the model keeps. BM25 has one "
                "document a term. The paper's baselines use its features. Slow ones are left out."
            ),
        ),
        section(
            "While typing",
            paragraph(f"What users get, on {min(results.rows.measured, TYPED_ROWS):,} of the rows."),
            line_chart(
                "Accuracy by characters typed",
                {name: (list(curve), list(curve.values())) for name, curve in results.typing.items()},
                x="Characters typed",
                y="Accuracy",
            ),
            table(
                ["Characters", *results.typing],
                ([length, *(curve[length] for curve in results.typing.values())] for length in lengths),
            ),
        ),
        section(
            "Calibration",
            paragraph(f"Confidence differs from accuracy by {results.calibration_error:.3f} on average."),
            line_chart(
                "The first suggestion's confidence, and how often it is right",
                {"This model": (confidences, accuracies), "Perfect": ([0, 1], [0, 1])},
                x="Confidence",
                y="Accuracy",
            ),
            table(["Mean confidence", "Accuracy", "Rows"], results.calibration),
        ),
        section("Terms that the model lacks", table(["Term", "Rows"], results.lacking.most_common())),
        section(
            "Terms most confused", table(["Right term", "Suggested", "Times", "Example"], results.confused)
        ),
    )


def typing_report(results: TypingResults, title: str) -> str:
    rows = (
        [KINDS[kind], results.queries[kind], method, *shares.values(), margin(results.queries[kind])]
        for kind, methods in results.accuracy.items()
        for method, shares in methods.items()
    )
    return page(
        title,
        *_counts(results.rows),
        paragraph(
            "Queries were cut from them, at the end of a run of words. The suggestions are those that users "
            "get, so a query whose words are too rare to be offered counts as a miss."
        ),
        section("Accuracy", table(["Typed", "Queries", "Method", *_TOPS, "May be off by"], rows)),
        section("Some misses", table(["Typed", "Meant", "Suggested"], results.missed)),
    )


def _counts(rows: RowCounts) -> list[Html]:
    counted = (
        f"Of {rows.read:,} rows, {rows.new:,} are new to the model, {rows.trained:,} were in its training "
        f"and {rows.empty:,} have an empty cell. {rows.measured:,} {'new' if rows.new else 'training'} "
        "rows are measured."
    )
    return [*map(paragraph, [*rows.warnings(), counted])]
