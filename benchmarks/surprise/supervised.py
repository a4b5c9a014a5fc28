"""The paper's Table 1 on funny paper titles: linear SVMs on the mixture vector, on LSI and on an autoencoder.

As in the paper, the topics (and here LSI too) also see a broader corpus without labels: NSF award titles.
"""

from pathlib import Path

import click
import numpy as np
from gensim.corpora import Dictionary
from gensim.matutils import corpus2dense
from gensim.models import LsiModel
from sklearn.metrics import accuracy_score, precision_score, recall_score
from sklearn.model_selection import train_test_split
from sklearn.svm import LinearSVC

from benchmarks.surprise import autoencoder
from serendex.cli.output import print_table
from serendex.files.rows import read_rows
from serendex_models.surprise.train.training import train_surprise
from serendex_models.text import normalise

SPLITS = 5
LSI_DIMENSIONS = 200


def mixture(train, labels, test, broader, seed):
    model = train_surprise(train + broader, labels=labels + [None] * len(broader), seed=seed)
    return model.vocabulary.encode(test)[0].measure(model.scorer.raw) > 0


def lsi(train, labels, test, broader, seed):
    words = Dictionary(tokenised(train + broader))
    bags = [[words.doc2bow(text) for text in tokenised(part)] for part in (train + broader, train + test)]
    space = LsiModel(bags[0], num_topics=LSI_DIMENSIONS, id2word=words, random_seed=seed)
    return classify(corpus2dense(space[bags[1]], LSI_DIMENSIONS).T, labels)


def recursive(train, labels, test, broader, seed):
    return classify(
        autoencoder.features(tokenised(train), labels, tokenised(train + test), seed).numpy(), labels
    )


def tokenised(texts):
    return [normalise(text).split() for text in texts]


def classify(features, labels):
    """The first rows have the labels; predicts the rest."""
    return LinearSVC(dual=False).fit(features[: len(labels)], labels).predict(features[len(labels) :])


@click.command(help=__doc__)
@click.option("--data", required=True, type=click.Path(exists=True, path_type=Path))
def main(data: Path) -> None:
    rows = list(read_rows(data / "surprise/funny_papers.labelled.jsonl.gz"))
    broader = [row["title"] for row in read_rows(data / "surprise/nsf.corpus.jsonl.gz")]
    titles, labels = [row["title"] for row in rows], [row["label"] for row in rows]
    table = []
    for name, predict in (("Mixture vector", mixture), ("LSI", lsi), ("Recursive autoencoder", recursive)):
        results = []
        for seed in range(SPLITS):
            train, test, known, truth = train_test_split(titles, labels, train_size=0.6, random_state=seed)
            guesses = predict(train, known, test, broader, seed)
            results.append(
                [metric(truth, guesses) for metric in (precision_score, recall_score, accuracy_score)]
            )
        table.append([name, *(f"{column.mean():.3f} ± {column.std():.3f}" for column in np.array(results).T)])
    print_table(["SVM on", "Precision", "Recall", "Accuracy"], table)


if __name__ == "__main__":
    main()
