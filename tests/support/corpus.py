"""A synthetic shop, small enough to train on in a second and regular enough to assert on."""

import random
from functools import cache, partial
from pathlib import Path

from serendex_models.surprise.model import SurpriseModel
from serendex_models.surprise.train.training import train_surprise

CATEGORIES = {
    "snacks": "potato chips salted crunchy kettle tortilla pretzels popcorn cheddar barbecue vinegar nacho",
    "coffee": "cappuccino espresso coffee roast beans latte arabica decaf mocha ground brew café",
    "phones": "phone case charger iphone wireless cable screen protector bluetooth usb battery android",
    "makeup": "eyeshadow lipstick mascara palette matte blush foundation eyeliner gloss powder shimmer brow",
    "garden": "hose shovel seeds compost rake planter sprinkler trowel mulch fertiliser pruner lawn",
    "pets": "dog cat leash collar kibble litter puppy kitten chew aquarium harness catnip",
    "tools": "drill hammer wrench screwdriver cordless saw pliers socket chisel sander clamp torque",
    "clothes": "shirt jeans jacket cotton sleeve denim sweater socks hoodie wool trousers scarf",
    "toys": "puzzle doll lego plush blocks robot kite marbles puppet dinosaur teddy yoyo",
    "kitchen": "skillet saucepan spatula whisk ladle colander nonstick grater tongs wok peeler lid",
    "music": "guitar piano strings drum violin amplifier ukulele tuner acoustic capo flute banjo",
    "office": "stapler binder pencil notebook envelope folder marker eraser paper ink desk labels",
}
PLAIN_WORDS = "new premium large small classic pack with and for best".split()  # noqa: SIM905

FORMAT_1 = Path(__file__).parents[1] / "stored" / "format-1" / "surprise"

train_offline = partial(train_surprise, encoder="none")


def products(n, seed=0):
    """`n` titles and their categories. A title has 3 to 6 words of its category and a few plain ones."""
    rng = random.Random(seed)
    groups = rng.choices(list(CATEGORIES), k=n)
    titles = []
    for group in groups:
        words = rng.sample(CATEGORIES[group].split(), rng.randint(3, 6))
        words += rng.sample(PLAIN_WORDS, rng.randint(0, 2))
        if rng.random() < 0.03:
            words.append(rng.choice(rng.choice(list(CATEGORIES.values())).split()))
        rng.shuffle(words)
        titles.append(" ".join(words).title())
    return titles, groups


@cache
def surprise_model(method="default") -> SurpriseModel:
    """A model of 3,000 products, reading the field `title`."""
    titles, groups = products(3000)
    return train_offline(titles, groups=groups, method=method)


@cache
def phrased_model() -> SurpriseModel:
    """The shop with two fixed phrases, and with a word and two phrases ignored."""
    titles, groups = products(3000)
    phrases = {"snacks": "Hot Dog", "garden": "Bird Of Paradise"}
    titles = [
        f"{title} {phrases[group]}" if group in phrases and number % 3 == 0 else title
        for number, (title, group) in enumerate(zip(titles, groups, strict=True))
    ]
    return train_offline(titles, groups=groups, ignore=["banjo", "Guitar Drums", "Zyxco violin piano"])


@cache
def graded_model() -> SurpriseModel:
    """The shop with 60 titles graded, a clash graded as ordinary and an ordinary text as a surprise."""
    titles, groups = products(3000)
    grades = {title: number % 3 for number, title in enumerate(titles[:60])}
    grades |= {"cappuccino potato chips": 0, "salted crunchy potato chips": 2}
    return train_offline(titles, groups=groups, grades=grades)
