"""What typing does to a description: the noise that the autoencoder learns to undo."""

from random import Random

_LONGEST_QUERY = 80
"""Characters. People seldom type more, and short copies are cheap to encode."""


def typed(text: str, random: Random) -> str:
    """The text as someone might have typed it so far: words left out, a slip, and the end cut off."""
    pieces = text.split()
    if len(pieces) > 3 and random.random() < 0.5:
        # Short words go first, which turns a sentence into a list of keywords.
        pieces = [piece for piece in pieces if random.random() < (0.8 if len(piece) > 3 else 0.3)] or pieces
    text = " ".join(pieces)
    if len(text) > _LONGEST_QUERY or random.random() < 0.5:
        longest = min(len(text), _LONGEST_QUERY)
        text = text[: random.randint((longest + 1) // 2, longest)]
    return with_typo(text, random) if random.random() < 0.3 else text


def with_typo(text: str, random: Random) -> str:
    """The text with two letters swapped, or one lost, doubled or replaced, inside a word of four or more."""
    places = [place for place in range(1, len(text) - 2) if text[place - 1 : place + 3].isalpha()]
    if not places:
        return text
    place = random.choice(places)
    first, second = text[place], text[place + 1]
    slip = random.choice(
        (second + first, second, first + first + second, text[random.choice(places)] + second)
    )
    return text[:place] + slip + text[place + 2 :]
