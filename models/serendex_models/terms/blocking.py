"""Words and phrases that are never to be suggested."""

from collections.abc import Iterable

from serendex_models.terms.plurals import singular
from serendex_models.terms.reading.tokens import phrase_key
from serendex_models.text import is_unspaced

OFFENSIVE = frozenset(
    singular(word)
    for word in """
    anal arse arsehole ass asshole bastard bitch bitchin bitchy blowjob bollocks boob boobies bullshit chink
    cock cum cunt dick dickhead dildo dyke fag faggot fuck fucked fucker fuckin fucking handjob jackass jizz
    kike milf motherfucker nazi negro nigga nigger paki penis piss pissed porn porno prick pussy rape retard
    retarded shit shitty slut slutty spic tits titties tranny twat vagina wank wanker whore
    """.split()  # noqa: SIM905
)
"""English words that are offered only once they are typed in full."""


def adds_offence(typed: str, suggestion: str) -> bool:
    """Whether a suggestion has an offensive word that was not typed."""
    return not OFFENSIVE.intersection(_singulars(suggestion)).issubset(_singulars(typed))


class Blocklist:
    """Matches in any letter case, singular or plural, with or without accents, hyphens and spaces."""

    def __init__(self, terms: Iterable[str] = ()) -> None:
        self._joined = {"".join(words) for term in terms if (words := _singulars(term))}
        self._joined |= {singular(joined) for joined in self._joined}
        self._unspaced = [joined for joined in self._joined if is_unspaced(joined) or is_unspaced(joined[-1])]
        self._longest = max(map(len, self._joined), default=0)

    def __bool__(self) -> bool:
        return bool(self._joined)

    def blocks(self, text: str, *, pinned: bool = False) -> bool:
        """Whether the text holds a blocked term. A glossary's own term is blocked only as a whole."""
        words = _singulars(text)
        if pinned:
            return "".join(words) in self._joined
        for start in range(len(words)):
            joined = ""
            for word in words[start:]:
                if (joined := joined + word) in self._joined:
                    return True
                if len(joined) >= self._longest:
                    break
        return any(term in "".join(words) for term in self._unspaced)


def _singulars(text: str) -> list[str]:
    return [singular(word) for word in phrase_key(text).split()]
