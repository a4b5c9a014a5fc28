"""The HTML reports of the evaluations."""

from serendex_models.report import Html, line_chart, page, paragraph, section, table
from serendex_models.terms.evaluate.common import TOPS
from serendex_models.terms.evaluate.descriptions import DescriptionResults
from serendex_models.terms.evaluate.documents import KINDS, TypingResults

_TOPS = [f"Top {top}" for top in TOPS]


def descriptions_report(results: DescriptionResults, title: str) -> str:
    confidences, accuracies, _ = zip(*results.calibration, strict=True)
    lengths = list(next(iter(results.typing.values())))
    return page(
        title,
        paragraph(
            f"{results.rows:,} rows. By default the model answers {results.answered:.1%} of them; "
            f"below, it guesses for all. {results.lacking.total():,} have a term that it lacks, "
            "and count as misses."
        ),
        _training_rows(results),
        section(
            "Accuracy",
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
        [KINDS[kind], results.queries[kind], method, *shares.values()]
        for kind, methods in results.accuracy.items()
        for method, shares in methods.items()
    )
    return page(
        title,
        paragraph(
            f"Queries were cut from {results.rows:,} documents, at the end of a run of words. One whose "
            "words are too rare to be offered counts as a miss."
        ),
        _training_rows(results),
        section("Accuracy", table(["Typed", "Queries", "Method", *_TOPS], rows)),
        section("Some misses", table(["Typed", "Meant", "Suggested"], results.missed)),
    )


def _training_rows(results: DescriptionResults | TypingResults) -> Html:
    if results.on_training_rows:
        return paragraph("The model was trained on all these rows, so the figures are too high.")
    return paragraph(f"{results.training_rows:,} other rows were left out, as the model was trained on them.")
