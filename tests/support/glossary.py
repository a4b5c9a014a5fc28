"""A small glossary, and a terms model of it that needs no download."""

from functools import cache
from itertools import permutations

from serendex_models.terms.train.training import train_terms

DESCRIPTIONS = {
    "system restore": [
        "return the computer to a previous state",
        "go back to how the computer was yesterday",
        "undo recent changes by rolling the settings back to an earlier point",
        "a saved point that brings back the previous state after a bad update",
    ],
    "firewall": [
        "blocks unwanted network traffic from reaching the machine",
        "a barrier that filters network packets by rules",
        "keeps intruders out by closing ports to incoming traffic",
        "rules that allow or block connections from the internet",
    ],
    "graphics board": [
        "a card that draws pictures on the screen",
        "the device that outputs video signals to the display",
        "an expansion card for fast drawing in games",
        "the chip that renders video and pictures for the monitor",
    ],
    "main memory": [
        "temporarily stores data while programs are running",
        "fast storage that the processor reads and writes directly",
        "holds running programs and loses its data when the power is off",
        "more of it lets many programs stay open and running",
    ],
    "password": [
        "a secret word that you type to log in",
        "secret characters that prove who owns an account",
        "what you must enter with your user name to sign in",
        "forgot the secret needed to log in to my account",
    ],
    "printer": [
        "puts documents on paper with ink",
        "a machine that needs paper and toner cartridges",
        "makes a paper copy of a page",
        "jams when the paper is loaded and runs out of ink",
    ],
    "spam": [
        "unwanted email sent in bulk",
        "junk mail that fills the inbox with adverts",
        "bulk messages from strangers selling things by email",
        "junk email that a mail filter throws away",
    ],
    "spreadsheet": [
        "rows and columns of cells with formulas",
        "a grid of cells for adding up numbers",
        "a table of numbers for budgets with sums and charts",
        "calculates totals from formulas in rows of a table",
    ],
    "keyboard": [
        "has keys that you press to type letters",
        "the input device with a space bar and letter keys",
        "used for typing text with your fingers",
        "a set of keys in the qwerty layout",
    ],
    "backup": [
        "a spare copy of files in case the disk fails",
        "copy files to another drive so that they are not lost",
        "a nightly copy kept safe for recovering lost files",
        "protects against losing files by keeping duplicates elsewhere",
    ],
    "hummus": [
        "spread made from chickpeas",
        "a dip of chickpeas with tahini and lemon",
        "creamy chickpea paste eaten with pita bread",
        "mashed chickpeas with garlic and olive oil",
    ],
    "soda": [
        "fizzy sweet drink",
        "a carbonated soft drink in a can",
        "sugary drink with bubbles such as cola",
        "cold fizzy beverage with syrup",
    ],
}


def glossary():
    """Rows of `term` and `text`."""
    return [{"term": term, "text": text} for term, texts in DESCRIPTIONS.items() for text in texts]


def train(**options):
    rows = glossary()
    return train_terms(
        [row["text"] for row in rows], terms=[row["term"] for row in rows], **{"encoder": None, **options}
    )


@cache
def terms_model():
    """Shared by many tests: save it and load a copy before blocking terms."""
    return train()


def shop_documents():
    """Titles with a `kind`, for mining."""
    kinds = {
        "hummus": ("chickpea", "tahini", "garlic", "dip"),
        "soda": ("fizzy", "cola", "lemon", "cans"),
        "ice cream": ("frozen", "vanilla", "tub", "scoop"),
        "crème brûlée": ("custard", "burnt", "sugar", "ramekin"),
    }
    return [
        {"title": f"{brand}, {first} {second} {kind}".title(), "kind": kind}
        for kind, words in kinds.items()
        for first, second in permutations(words, 2)
        for brand in ("joe's", "acme", "northfield")
    ]
