"""A small hardware shop that spells its sizes as shops do, and a terms model of it."""

from functools import cache
from itertools import product

from serendex_models.terms.train.training import train_terms

BRANDS = ["Acme", "Borg", "Corvus", "Dunmore", "Everly", "Fenwick"]
THINGS = [
    "18-Volt Cordless Drill", "12-Volt Cordless Drill", "18-Tooth Saw Blade", "38 in. Mower Blade",
    "5 gal. Interior Paint", "1 gal. Interior Paint", "Exterior Paint Roller", "4 ft. Step Ladder",
    "6 ft. Step Ladder", "2 in. x 4 in. Pine Stud", "4 in. x 2 in. Drain Adapter", "1/2 in. Copper Pipe",
    "2 in. Copper Pipe, Type 1", "16GB Memory Card", "32GB Memory Card", "CR2032 Coin Battery",
    "Kitchen Range Hood", "Kitchen Woods Cutting Board", "Wireless Mouse", "Airport Luggage Cart",
    "Steel Carriage Bolt", "Glass Mixing Bowl", "Vinyl Plank Flooring", "Wallpaper Border", "Chef Knife",
    "Men's Work Boots", "Painter's Tape", "Chocolate Brown Stain", "12,000 BTU Air Conditioner",
]  # fmt: skip
TITLES = [f"{brand} {thing}" for brand, thing in product(BRANDS, THINGS)]
TITLES += ["Zenith 16 GB Tablet Case", "Zenith CR2016 Cell", "Zenith Choclate Mat", "Zenith Knives Block"]
TITLES += [
    f"{brand} Chocolate {thing}" for brand, thing in product(BRANDS, ("Rug", "Tile", "Grout", "Blind"))
]


@cache
def hardware_model():
    """Shared by many tests: save it and load a copy before blocking terms."""
    return train_terms(TITLES, encoder=None)
