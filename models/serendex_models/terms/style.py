"""Tells a description of a thing from keywords and other talk, by the encoder's vectors of a few of each."""

from functools import cached_property

import numpy as np

from serendex_models.terms.encoder import Encoder
from serendex_models.terms.runtime import Floats

UNRELATED = """
what will the weather be like tomorrow
who won the election last year
how long does the train journey take
my landlord will not return the deposit
when does the museum open on sundays
the capital city of a small country
I feel a bit sad today
how do I apply for a visa
the meeting was moved to next week
why did the roman empire fall
tell me something funny
how many people live on the island
she never called me back
the rate of interest on a mortgage
a long river in south america
what happened in the final minutes
the right to a fair trial
is it rude to arrive early
where did I leave it
an argument between two neighbours
thanks very much, that is all
the distance between two cities
how old is the prime minister
a promise that was not kept
can you say that again more slowly
the history of the labour movement
what should I do with my life
taxes are due at the end of the month
he was born in a small village
a feeling of having been here before
nobody knows why it happened
the traffic was terrible this morning
""".strip().splitlines()

_REQUESTS = """
remind me to call the dentist at five
play something by my favourite band
what is the best way to learn a language
are there any good films on this weekend
how much does a new car cost these days
send a message to my brother
which team is top of the league
find me a cheap place to stay
is my computer safe from hackers
how do I get rid of a headache
what does this word mean
give me the latest news on the economy
can I take my dog on a plane
who wrote that famous novel
turn the volume down a little
how often should I exercise
why is my internet so slow
what should I wear to an interview
show me how to draw a horse
when was the telephone invented
where is the nearest petrol station
cancel my subscription
how big is the moon
is it safe to eat leftovers after a week
""".strip().splitlines()

_THINGS = """
thing that keeps papers together
tool for bending metal rods
soft cover for a baby's head
machine that counts banknotes
stops a door from slamming
you put it under a hot pan
sweet sticky topping for cakes
crunchy seeds eaten as a snack
small device that measures your pulse
something to hold my keys
what you wear to go skiing
strap that holds a guitar
thin slices of cured meat
makes bad smells go away
box with compartments for screws
I need something to sharpen scissors
long pole for cleaning high windows
round flat bread with a pocket
lets you see in the dark
liquid that removes old glue
toy that spins on the floor
cushion for a stiff neck
connects two cables together
what can I use to polish silver
warm knitted neckwear
bitter green salad leaves
keeps insects out of the bedroom
portable seat that folds flat
gadget to peel apples
it tells you how hard the wind blows
stuff to waterproof my boots
clear sheet that protects a table
""".strip().splitlines()

_KEYWORDS = """
oak dining table extendable
mens leather belt brown
12 cup coffee maker
outdoor string lights solar
baby monitor with camera
replacement filter for air purifier
peel and stick backsplash
organic oat milk
gold hoop earrings small
over the toilet shelf
cordless hedge trimmer kit
kids rain boots
curtain rod black
tool box with wheels
salted caramel protein bars
wall mounted coat rack
waterproof phone pouch
queen mattress topper cooling
cast iron skillet set
acrylic paint for canvas
spicy beef jerky
garden hose reel cart
bathroom faucet brushed nickel
laptop stand adjustable
dog bed large washable
decaf espresso beans
under cabinet lighting plug in
spare parts for lawn mower
white kitchen cabinet doors
noise cancelling earbuds sale
frozen garlic bread
heavy duty storage bins with lids
""".strip().splitlines()

_RIDGE = 0.5


class Style:
    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder

    def signals(self, text: str) -> dict[str, float]:
        """Each is about 1 for a description of a thing, and -1 for the other kind of text."""
        vector = self._encoder.encode([text])[0]
        return {name: float(vector @ direction) for name, direction in self._directions.items()}

    @cached_property
    def _directions(self) -> dict[str, Floats]:
        """Ridge regressions. They are made here so that they suit any encoder, and any stored model."""
        found = {}
        for name, others in {"unlike_talk": UNRELATED + _REQUESTS, "unlike_keywords": _KEYWORDS}.items():
            vectors = self._encoder.encode(_THINGS + others)
            labels = np.repeat([1, -1], [len(_THINGS), len(others)])
            found[name] = (
                np.linalg.solve(vectors @ vectors.T + _RIDGE * np.eye(len(labels)), labels) @ vectors
            )
        return found
