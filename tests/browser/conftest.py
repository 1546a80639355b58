import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright


def installed(*names):
    executable = next(filter(None, map(shutil.which, names)), None)
    assert executable, f"The browser tests need {names[0]} on PATH."
    return executable


@pytest.fixture(scope="module")
def playwright():
    with sync_playwright() as playwright:
        yield playwright


@pytest.fixture(scope="module")
def browser(playwright):
    executable = installed("chromium", "chromium-browser", "google-chrome")
    return playwright.chromium.launch(executable_path=executable, args=["--disable-quic"])


@pytest.fixture(scope="module")
def firefox(playwright):
    return playwright.firefox.launch(channel="moz-firefox", executable_path=installed("firefox", "firefox-esr"))


@contextmanager
def page_without_errors(browser, **options):
    context = browser.new_context(viewport={"width": 1280, "height": 720}, **options)
    errors = []
    context.on("weberror", lambda error: errors.append(error.error))
    yield context.new_page()
    context.close()
    assert not errors


@pytest.fixture
def page(browser):
    with page_without_errors(browser, has_touch=True) as page:
        yield page


@pytest.fixture(params=["browser", "firefox"], ids=["chromium", "firefox"])
def any_page(request):
    with page_without_errors(request.getfixturevalue(request.param)) as page:
        yield page
