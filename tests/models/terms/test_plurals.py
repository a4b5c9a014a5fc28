import pytest

from serendex_models.terms.plurals import singular, singular_forms

PAIRS = """
    knife knives, shelf shelves, glove gloves, valve valves, leaf leaves, box boxes, hose hoses,
    glass glasses, battery batteries, cookie cookies, key keys, tomato tomatoes, shoe shoes, bench benches,
    tv tvs, cpu cpus, cactus cactuses, gas gases, bus buses, lens lenses, man men, foot feet, mouse mice,
    axe axes, ski skis
"""


@pytest.mark.parametrize(("one", "many"), [pair.split() for pair in PAIRS.split(",")])
def test_a_noun_meets_its_plural(one, many):
    assert singular(one) == singular(many)
    assert one in singular_forms(many)


@pytest.mark.parametrize(
    "words", ["tap tapes", "dress dressing", "can canes", "rose roe", "safe saves", "as a"]
)
def test_other_words_stay_apart(words):
    assert len(set(map(singular, words.split()))) == 2
