"""The one rule for English plurals. Stored models depend on it: a change here needs a new model format."""

import re
from functools import lru_cache

_IRREGULAR = {
    **{f"{start}ves": f"{start}fe" for start in ("kni", "wi")},
    **{
        f"{start}ves": f"{start}f"
        for start in ("cal", "el", "hal", "hoo", "lea", "loa", "scar", "thie", "wol")
    },
    **{"children": "child", "feet": "foot", "geese": "goose", "lenses": "lens", "mice": "mouse"},
    **{"men": "man", "teeth": "tooth"},
}
_IRREGULAR_ENDING = re.compile(f"(?:{'|'.join(_IRREGULAR)})$")
_PLURAL_S = re.compile(r"(?:(?<=..[^s])|(?<=.[^aeiosu]))s$")
# "boxes" and "hoses" do not tell whether the singular ends in e, so neither form keeps it.
_DOUBTFUL_E = re.compile(r"(?:(?<=.[iosxz])|(?<=.[cs]h))e$")


@lru_cache(200_000)
def singular(word: str) -> str:
    """A key that a noun shares with its plural. It need not be a word: "battery" gives "batteri"."""
    word = _PLURAL_S.sub("", _IRREGULAR_ENDING.sub(lambda found: _IRREGULAR[found[0]], word))
    word = _DOUBTFUL_E.sub("", word) if len(word) > 3 else word
    if len(word) > 3 and word.endswith("us"):  # "cactuses" must meet "cactus", which has lost its s.
        return word[:-1]
    return word[:-1] + "i" if len(word) > 2 and word.endswith("y") else word


def singular_forms(word: str) -> list[str]:
    """The word, and then each way that its singular may be spelt."""
    irregular = _IRREGULAR_ENDING.sub(lambda found: _IRREGULAR[found[0]], word)
    regular = (word[:-1], word[:-2], word[:-3] + "y") if word.endswith("s") else ()
    return [form for form in dict.fromkeys((word, irregular, *regular)) if singular(form) == singular(word)]
