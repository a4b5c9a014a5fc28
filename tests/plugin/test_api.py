"""The public names, their documentation, and the reference page."""

import inspect
import re
from importlib.metadata import version
from pathlib import Path

import pytest

import serendex

REFERENCE = Path(__file__).parents[2] / "docs" / "api.md"
FUNCTIONS = [name for name in serendex.__all__ if name.islower()]


def test_the_reference_page_lists_exactly_the_public_names():
    page = REFERENCE.read_text()
    functions = re.findall(r"^\| `([a-z_]+)\(", page, re.MULTILINE)
    classes = set(re.findall(r"`([A-Z][a-z]\w+)[`(]", page)) - {"ValueError", "ImportError"}
    assert sorted([*functions, *classes]) == serendex.__all__
    assert [getattr(serendex, name).__name__ for name in serendex.__all__] == serendex.__all__


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_documents_its_parameters_result_and_errors(name):
    function = getattr(serendex, name)
    wanted = {*inspect.signature(function).parameters, "Returns", "Raises"}
    assert wanted <= set(re.findall(r"^ *(\w+):", inspect.getdoc(function), re.MULTILINE))


def test_the_version():
    assert serendex.__version__ == version("serendex")
