"""The HTML report of an evaluation."""

from serendex_models.report import line_chart, page, paragraph, section, table
from serendex_models.terms.evaluate.evaluation import TOPS, Results


def report(results: Results, title: str) -> str:
    confidences, accuracies, _ = zip(*results.calibration, strict=True)
    lengths = list(next(iter(results.typing.values())))
    return page(
        title,
        paragraph(
            f"{results.rows:,} rows. By default the model answers {results.answered:.1%} of them; "
            f"below, it guesses for all. {results.unknown:,} have a term that it lacks, and count as misses."
        ),
        section(
            "Accuracy",
            table(
                ["Method", *(f"Top {top}" for top in TOPS)],
                ([method, *shares.values()] for method, shares in results.accuracy.items()),
            ),
            paragraph(
                "The other methods learnt from the descriptions that the model keeps. BM25 has one "
                "document a term. The paper's rivals use its features, and are left out for many terms."
            ),
        ),
        section(
            "While typing",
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
        section(
            "Terms most confused", table(["Right term", "Suggested", "Times", "Example"], results.confused)
        ),
    )
