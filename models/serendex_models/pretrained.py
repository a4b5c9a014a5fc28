"""Chooses and fetches a pretrained sentence encoder. Only training imports this."""

from collections.abc import Container, Sequence
from pathlib import Path
from typing import Any

import transformers
from huggingface_hub import constants

from serendex_models.errors import InputError
from serendex_models.text import normalise

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

_SAMPLED_TEXTS = 2_000
# Set by hand, between the shares of English product titles and of German or Spanish sentences.
_LEAST_ENGLISH_SHARE = 0.55


def fetch(kind: Any, name: str, **options: Any) -> Any:
    """A tokenizer or model of the `transformers` class `kind`, from Hugging Face or a folder."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        return kind.from_pretrained(name, trust_remote_code=False, **options)
    except Exception as error:  # The readers of its files share no base class.
        cause = str(error).strip().partition("\n")[0][:200]
        if Path(name).is_dir():
            raise InputError(f"the encoder in {name} cannot be read ({cause}); copy it again") from error
        if (kept := Path(constants.HF_HUB_CACHE) / f"models--{name.replace('/', '--')}").is_dir():
            raise InputError(
                f"the cached encoder {kept} is damaged or incomplete ({cause}); "
                "delete that folder, and it is fetched again"
            ) from error
        raise InputError(
            f"the encoder {name} is not in a folder here and could not be fetched from Hugging Face; "
            'check the name and the network, or set `encoder` to "none"'
        ) from error


def choose_encoder(texts: Sequence[str], english: str = ENGLISH) -> str:
    """`english` for English texts, and otherwise the multilingual encoder."""
    vocabulary = fetch(transformers.AutoTokenizer, english).get_vocab()
    return english if is_english(texts, vocabulary) else MULTILINGUAL


def is_english(texts: Sequence[str], vocabulary: Container[str]) -> bool:
    """Whether an English vocabulary holds most of the words. Titles have no function words to go by.

    Short words are left out where there are others, since an English vocabulary has "de" and "und" too.
    """
    sampled = texts[:: len(texts) // _SAMPLED_TEXTS + 1]
    found = [
        word for text in sampled for word in normalise(text).split() if not word.isascii() or word.isalpha()
    ]
    long = [word for word in found if len(word) > 3 or not word.isascii()] or found
    return sum(word.isascii() and word in vocabulary for word in long) >= _LEAST_ENGLISH_SHARE * len(long)
