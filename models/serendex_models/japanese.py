"""The Japanese analyser, and the words that it gives a surprise model, which then scores without it."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

from more_itertools import chunked

from serendex_models.extras import require
from serendex_models.text import LONGEST_UNSPACED

# Particles and endings. As words they say nothing, and they would match inside unknown words.
_GRAMMAR = re.compile(r"[\u3040-\u309f]{1,2}|[\u30a0-\u30ff]")
_RUNS_PER_CALL = 200


def new_tagger(purpose: str, *options: str) -> Any:
    """The analyser, with MeCab's `options`. `purpose` names the work in the error for a missing extra."""
    require("ja", purpose)
    import fugashi
    import unidic_lite

    # Named outright, so that another installed dictionary cannot change the model.
    dictionary = f'-r "{unidic_lite.DICDIR}/mecabrc" -d "{unidic_lite.DICDIR}"'
    return fugashi.GenericTagger(" ".join([dictionary, *options]))


def count_morphemes(runs: Iterable[str]) -> Counter[str]:
    """How often each word occurs in these runs of kana and kanji."""
    tagger = new_tagger("Training on Japanese text", "-Owakati")
    counts: Counter[str] = Counter()
    for batch in chunked(runs, _RUNS_PER_CALL):
        counts.update(tagger.parse("。".join(batch)).replace("。", " ").split())
    return Counter(
        {
            word: n
            for word, n in counts.items()
            if len(word) <= LONGEST_UNSPACED and not _GRAMMAR.fullmatch(word)
        }
    )
