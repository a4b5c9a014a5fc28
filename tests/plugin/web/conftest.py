import pytest
from playwright.sync_api import expect

from tests.support.browsers import ChromiumTab, FirefoxTab, launched_chromium, launched_firefox
from tests.support.sites import INPUT, running

expect.set_options(timeout=20_000)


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


@pytest.fixture
def service():
    with running() as server:
        yield server


@pytest.fixture
def visit(tab, service):
    """Opens a page on a site of its own. https://search.example stands for the service."""
    with running() as site:

        def open_page(html, *, enhanced=True, files=None):
            site.html, site.files = html.replace("https://search.example", service.url), files or {}
            tab.open(site.url)
            if enhanced:
                tab.wait_for(f"{INPUT}?.role", "combobox")

        yield open_page
