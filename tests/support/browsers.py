"""Chromium and Firefox behind the few actions that the tests of both need.

Playwright cannot drive an unpatched Firefox, so Selenium does, through geckodriver.
"""

import os
import shutil
import time
from contextlib import contextmanager, suppress

import pytest
from playwright.sync_api import Error as PlaywrightError
from playwright.sync_api import sync_playwright
from selenium import webdriver
from selenium.common import WebDriverException
from selenium.webdriver import ActionChains, Keys

_KEYS = {
    "Enter": Keys.ENTER,
    "Escape": Keys.ESCAPE,
    "Tab": Keys.TAB,
    "ArrowDown": Keys.DOWN,
    "ArrowUp": Keys.UP,
    "Backspace": Keys.BACKSPACE,
}


def _program(*names):
    return next(filter(None, map(shutil.which, names)), None)


@contextmanager
def launched_chromium():
    names = (os.environ.get("SERENDEX_CHROMIUM", ""), "chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        # With none on PATH, the one from `playwright install chromium`.
        yield playwright.chromium.launch(executable_path=_program(*names))


@contextmanager
def launched_firefox():
    program, driver = _program("firefox", "firefox-esr"), _program("geckodriver")
    if not (program and driver):
        pytest.skip("firefox and geckodriver are not on PATH")
    options = webdriver.FirefoxOptions()
    options.add_argument("-headless")
    options.binary_location = os.path.realpath(program)
    # With the driver named, Selenium downloads nothing.
    with webdriver.Firefox(options, webdriver.FirefoxService(driver)) as firefox:
        firefox.set_page_load_timeout(30)
        yield firefox


class Tab:
    def wait_for(self, expression, expected=True, seconds=15):
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            with suppress(PlaywrightError, WebDriverException):  # A navigation can interrupt an evaluation.
                if self.evaluate(expression) == expected:
                    return
            time.sleep(0.02)
        assert self.evaluate(expression) == expected, expression

    def click(self, element):
        """A real click in the middle of the element that a JavaScript expression gives."""
        self.evaluate(f"{element}.scrollIntoView({{block: 'nearest'}})")
        box = self.evaluate(f"{element}.getBoundingClientRect().toJSON()")
        self._click_at(int(box["x"] + box["width"] / 2), int(box["y"] + box["height"] / 2))


class ChromiumTab(Tab):
    def __init__(self, page):
        self._page = page
        self.open, self.back, self.reload = page.goto, page.go_back, page.reload
        self.press, self.type, self._click_at = page.keyboard.press, page.keyboard.type, page.mouse.click

    def evaluate(self, expression):
        # Unlike `evaluate`, this waits for a navigation that is under way.
        return self._page.wait_for_function(f"() => [{expression}]").json_value()[0]


class FirefoxTab(Tab):
    def __init__(self, driver):
        self._driver = driver
        self.open, self.back, self.reload = driver.get, driver.back, driver.refresh

    def evaluate(self, expression):
        return self._driver.execute_script(f"with (window) return {expression}")

    def type(self, text, delay=0):
        actions = ActionChains(self._driver)
        for letter in text:
            actions.send_keys(letter).pause(delay / 1000)
        actions.perform()

    def press(self, key):
        self.type(_KEYS[key])

    def _click_at(self, x, y):
        actions = ActionChains(self._driver, duration=0)
        actions.w3c_actions.pointer_action.move_to_location(x, y).click()
        actions.perform()
