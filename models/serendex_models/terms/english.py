"""The little that term suggestion knows of English."""

from collections.abc import Iterator

from serendex_models.terms.plurals import singular_forms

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

PERSONAL_WORDS = frozenset("i im ive me my we our please can could how what when where who why".split())  # noqa: SIM905
"""Words of a question or a request, which a description of a thing seldom has."""

GENERIC_NOUNS = frozenset(
    """
    addition alternative amount approach aspect assortment brand bunch category choice collection
    combination combo count design edition example favorite feature flavor flavour form goods imitation
    ingredient item kind level lot manner means method number option pack package part piece portion product
    purpose quality quantity range replacement result selection series serving set size sort stuff style
    substitute support taste thing type unit use value variety version way
    """.split()  # noqa: SIM905
)
"""Nouns that fit any subject, and so name nothing to search for."""

# Regular endings, each with what may stand in its place in a dictionary.
_ENDINGS = (("ed", ""), ("ed", "e"), ("ied", "y"), ("ing", ""), ("ing", "e"), ("est", ""))


def dictionary_forms(word: str) -> Iterator[str]:
    """The word, and then each form under which a dictionary might list it."""
    yield from singular_forms(word)
    for ending, replacement in _ENDINGS:
        if word.endswith(ending) and len(word) > len(ending) + 1:
            yield word.removesuffix(ending) + replacement
