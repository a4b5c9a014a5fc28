"""Words of Japanese text. Only training runs the analyser; scoring matches its words longest-first."""

import re
from collections import Counter
from collections.abc import Iterable

from serendex_models.extras import require
from serendex_models.text import LONGEST_UNSPACED

# Particles and endings. As words they say nothing, and they would match inside unknown words.
_GRAMMAR = re.compile(r"[\u3040-\u309f]{1,2}|[\u30a0-\u30ff]")
_RUNS_PER_CALL = 200


def count_morphemes(runs: Iterable[str]) -> Counter[str]:
    """How often each word occurs in these runs of kana and kanji."""
    require("ja", "Training on Japanese text")
    import fugashi
    import unidic_lite

    # Named outright, so that another installed dictionary cannot change the model.
    tagger = fugashi.GenericTagger(f'-r "{unidic_lite.DICDIR}/mecabrc" -d "{unidic_lite.DICDIR}" -Owakati')
    pending = list(runs)
    counts: Counter[str] = Counter()
    for start in range(0, len(pending), _RUNS_PER_CALL):
        counts.update(
            tagger.parse("。".join(pending[start : start + _RUNS_PER_CALL])).replace("。", " ").split()
        )
    return Counter(
        {
            word: n
            for word, n in counts.items()
            if len(word) <= LONGEST_UNSPACED and not _GRAMMAR.fullmatch(word)
        }
    )
