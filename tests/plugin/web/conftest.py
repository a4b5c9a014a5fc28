import pytest

from tests.support.browsers import ChromiumTab, FirefoxTab, launched_chromium, launched_firefox


@pytest.fixture(scope="module")
def chromium():
    with launched_chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def firefox():
    with launched_firefox() as driver:
        yield driver


@pytest.fixture(params=["chromium", "firefox"])
def tab(request):
    browser = request.getfixturevalue(request.param)
    if request.param == "firefox":
        yield FirefoxTab(browser)
        browser.get("about:blank")
    else:
        with browser.new_context() as context:
            yield ChromiumTab(context.new_page())
