"""The little that term suggestion knows of English."""

from collections.abc import Container, Sequence

from serendex_models.terms.words import words

FUNCTION_WORDS = frozenset(
    """
    a about above across after again against all almost along already also although always am among an and
    another any are around as at be because been before being below between both but by can cannot could did
    do does doing down during each eg either else etc even ever every few for from further had has have
    having he her here hers him his how however i ie if in instead into is it its itself just least less
    made make makes many may me might more most much must my neither never no nor not now of off often on
    once one only onto or other others otherwise our out over own per rather s same several shall she should
    since so some something sometimes such t than that the their them themselves then there therefore these
    they thing this those though through thus to too toward towards under unless until up upon us used very
    via was we well were what when where whether which while who whom whose why will with within without
    would yet you your
    """.split()  # noqa: SIM905
)

_SAMPLE = 2_000
_LEAST_KNOWN = 0.55


def is_english(texts: Sequence[str], vocabulary: Container[str]) -> bool:
    """Whether an English vocabulary holds most of the words. Titles have no function words to go by.

    Short words are left out where there are others, since an English vocabulary has "de" and "und" too.
    """
    found = [word for text in texts[:: len(texts) // _SAMPLE + 1] for word in words(text) if word.isalpha()]
    telling = [word for word in found if len(word) > 3 or not word.isascii()] or found
    return sum(word.isascii() and word in vocabulary for word in telling) >= _LEAST_KNOWN * len(telling)
