"""An evaluation as one HTML page."""

import textwrap

import numpy as np

from serendex_models.report import Html, bar_chart, line_chart, page, paragraph, section, table
from serendex_models.surprise.corpus import Ints
from serendex_models.surprise.evaluate.evaluation import MODEL, Evaluation, Scores, Trial
from serendex_models.surprise.train.metrics import auc, roc

_EXAMPLES = 25
_SHOWN_CHARACTERS = 240


def auc_rows(evaluation: Evaluation) -> tuple[list[str], list[list[str | float]]]:
    """A header, and for each measure its ROC AUC in each trial."""
    trials = evaluation.trials
    header = ["Measure", *(f"AUC, {trial.name.lower()}" for trial in trials)]
    return header, [[name, *(auc(*trial.scores[name]) for trial in trials)] for name in trials[0].scores]


def render(evaluation: Evaluation, source: str) -> str:
    model, scores = evaluation.model, evaluation.scores
    ranked = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores)]
    return page(
        f"Surprise model {model.id}",
        paragraph(
            f"The {model.method} method, measured on {len(scores):,} texts from {source}. "
            "Texts that the model was trained on flatter it, so measure on others."
        ),
        section(
            "Does it find surprises?",
            paragraph(
                "ROC AUC is the chance that a surprising text outscores an ordinary one; 0.5 is luck. "
                "JSD-Sim-Con is the paper's score. It, its variants and its rivals all use this model's "
                f"{model.topic_count} topics."
            ),
            table(*auc_rows(evaluation)),
        ),
        section("Most surprising", _examples(evaluation, ranked[:_EXAMPLES])),
        section("Least surprising", _examples(evaluation, ranked[::-1][:_EXAMPLES])),
        *map(_curves, evaluation.trials),
        _distribution(evaluation),
        _coverage(evaluation),
        _topics(evaluation),
    )


def _curves(trial: Trial) -> Html:
    def chart(title: str, measures: dict[str, Scores]) -> Html:
        curves = {f"{name} {auc(*sides):.3f}": roc(*sides) for name, sides in measures.items()}
        return line_chart(
            title, curves, x="Share of ordinary texts passed", y="Share of surprising texts found"
        )

    paper = dict([next(iter(trial.variants.items()))])
    return section(
        f"ROC curves: {trial.name.lower()}",
        paragraph(f"{trial.description} {len(trial.model[1]):,} against {len(trial.model[0]):,}."),
        chart("Against the rivals", {MODEL: trial.model, **paper, **trial.rivals}),
        chart("Against the paper's variants", {MODEL: trial.model, **trial.variants}),
    )


def _examples(evaluation: Evaluation, chosen: Ints) -> Html:
    rows = []
    for text in (evaluation.texts[number] for number in chosen):
        why = evaluation.model.explain(text)
        sides = " | ".join(", ".join(side.words) for side in why.sides)
        shown = textwrap.wrap(text, _SHOWN_CHARACTERS, max_lines=1, placeholder=" …")
        rows.append([why.score, "".join(shown), "unrelated keywords" if why.stuffed else sides])
    return table(["Score", "Text", "Sharpest division"], rows)


def _distribution(evaluation: Evaluation) -> Html:
    counts, edges = np.histogram(evaluation.scores, bins=20, range=(0, 1))
    return section(
        "Distribution of the score",
        paragraph(
            "The training texts spread evenly from 0 to 1, and new texts lean somewhat higher. "
            f"Here the mean is {evaluation.scores.mean():.2f}, "
            f"{np.mean(evaluation.scores == 0):.1%} score 0, and the Spearman correlation with word count is "
            f"{evaluation.length_correlation:+.2f}."
        ),
        bar_chart(
            "Texts by score", [f"{edge:.2f}" for edge in edges[:-1]], counts.tolist(), x="Score", y="Texts"
        ),
    )


def _coverage(evaluation: Evaluation) -> Html:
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


def _topics(evaluation: Evaluation) -> Html:
    prior, names = evaluation.model.tables.topics.prior, evaluation.model.topic_words
    rows = [[int(topic), float(prior[topic]), ", ".join(names[topic])] for topic in np.argsort(-prior)]
    return section("Topics", table(["Topic", "Share", "Top words"], rows))
