"""The browser of the page's tests."""

import pytest


@pytest.fixture(scope="session")
def browser():
    pytest.importorskip("selenium", reason="needs selenium")
    from view import browser

    if not (browser.CHROMIUM and browser.DRIVER):
        pytest.skip("needs Chromium and chromedriver")
    tab = browser.Browser()
    yield tab
    tab.close()


@pytest.fixture
def tab(browser):
    """The test fails if its page logs an error or asks for another file."""
    yield browser
    assert browser.problems() == []
