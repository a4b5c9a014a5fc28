"""An evaluation as one HTML page."""

import textwrap

import numpy as np

from serendex_models.report import Html, bar_chart, line_chart, page, paragraph, section, table
from serendex_models.surprise.evaluate.evaluation import MODEL, Comparison, Scores, SurpriseEvaluation
from serendex_models.surprise.evaluate.metrics import auc, roc
from serendex_models.surprise.evaluate.verdict import verdict
from serendex_models.surprise.model import SurpriseModel

_EXAMPLES = 25
_SHOWN_CHARACTERS = 240

Table = tuple[list[str], list[list[str | float]]]
"""A header and rows."""


def auc_table(evaluation: SurpriseEvaluation) -> Table:
    """Each measure's ROC AUC in each comparison, and how many texts that rests on."""
    comparisons = evaluation.comparisons
    header = ["Measure", *(f"AUC, {one.name.lower()}" for one in comparisons)]
    rows: list[list[str | float]] = [
        [name, *(f"{auc(*one.scores[name]):.3f}" for one in comparisons)] for name in comparisons[0].scores
    ]
    for name, side in (("Positives", 1), ("Negatives", 0)):
        rows.append([name, *(f"{len(one.model[side]):,}" for one in comparisons)])
    return header, rows


def example_table(
    evaluation: SurpriseEvaluation, count: int, *, highest: bool = True, characters: int = _SHOWN_CHARACTERS
) -> Table:
    """The highest or lowest texts, each with what clashes in it."""
    scores = evaluation.scores
    ranked = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores)]
    texts = [evaluation.texts[number] for number in (ranked if highest else ranked[::-1])[:count]]
    return ["Score", "Text", "Clash" if highest else "Note"], example_rows(
        evaluation.model, texts, characters
    )


def example_rows(model: SurpriseModel, texts: list[str], characters: int) -> list[list[str | float]]:
    """Each text's score, its first words, and what clashes in it or holds it down."""
    rows: list[list[str | float]] = []
    for why in map(model.explain, texts):
        shown = textwrap.wrap(why.text, characters, max_lines=1, placeholder=" …")
        note = "held down as keywords" if why.stuffed else " / ".join(side.name for side in why.sides)
        rows.append([f"{why.score:.3f}", "".join(shown), note])
    return rows


def render(evaluation: SurpriseEvaluation, source: str) -> str:
    model = evaluation.model
    return page(
        f"Surprise model {model.id}",
        paragraph(f"The {model.method} method, measured on {source}."),
        section("Does this catalogue suit it?", *map(paragraph, verdict(evaluation))),
        section("Most surprising", table(*example_table(evaluation, _EXAMPLES))),
        section("Least surprising", table(*example_table(evaluation, _EXAMPLES, highest=False))),
        section(
            "Against other measures",
            paragraph(
                "ROC AUC is the chance that a surprising text outscores an ordinary one; 0.5 is luck. "
                "Made-up splices and swaps are easier to find than real surprises. "
                "JSD-Sim-Con is the paper's score. It, its variants and its baselines all use this model's "
                f"{model.topic_count} topics."
            ),
            table(*auc_table(evaluation)),
        ),
        *map(_curves, evaluation.comparisons),
        _distribution(evaluation),
        _coverage(evaluation),
        _topics(evaluation),
    )


def _curves(comparison: Comparison) -> Html:
    def chart(title: str, measures: dict[str, Scores]) -> Html:
        curves = {f"{name} {auc(*sides):.3f}": roc(*sides) for name, sides in measures.items()}
        return line_chart(
            title, curves, x="Share of ordinary texts passed", y="Share of surprising texts found"
        )

    paper = dict([next(iter(comparison.variants.items()))])
    return section(
        f"ROC curves: {comparison.name.lower()}",
        paragraph(
            f"{comparison.description} {len(comparison.model[1]):,} against {len(comparison.model[0]):,}."
        ),
        chart("Against the baselines", {MODEL: comparison.model, **paper, **comparison.baselines}),
        chart("Against the paper's variants", {MODEL: comparison.model, **comparison.variants}),
    )


def _distribution(evaluation: SurpriseEvaluation) -> Html:
    counts, edges = np.histogram(evaluation.scores, bins=20, range=(0, 1))
    return section(
        "Distribution of the score",
        paragraph(
            "Texts like the training ones spread evenly from 0 to 1. "
            f"Here the mean is {evaluation.scores.mean():.2f}, "
            f"{np.mean(evaluation.scores > 0.9):.1%} score over 0.9, and the Spearman correlation with "
            f"word count is {evaluation.length_correlation:+.2f}."
        ),
        bar_chart(
            "Texts by score", [f"{edge:.2f}" for edge in edges[:-1]], counts.tolist(), x="Score", y="Texts"
        ),
    )


def _coverage(evaluation: SurpriseEvaluation) -> Html:
    model = evaluation.model
    return section(
        "Vocabulary coverage",
        paragraph(
            f"The model knows {len(model.tables.words):,} words: "
            f"{evaluation.coverage:.0%} of a text's words here, "
            f"against {model.coverage:.0%} in texts held out from training. Numbers count as unknown. "
            "A much lower share calls for training again."
        ),
        paragraph(
            "Commonest unknown words: "
            + (", ".join(f"{word} ({count})" for word, count in evaluation.unknown_words) or "none")
        ),
    )


def _topics(evaluation: SurpriseEvaluation) -> Html:
    prior, names = evaluation.model.tables.topics.prior, evaluation.model.topic_words
    rows = [[int(topic), float(prior[topic]), ", ".join(names[topic])] for topic in np.argsort(-prior)]
    return section("Topics", table(["Topic", "Share", "Top words"], rows))
